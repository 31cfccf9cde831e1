"""The symbols that a problem's expressions are made of. None carries a user's name, so none can clash."""

from typing import NamedTuple

import sympy

Orders = tuple[int, ...]
"""How often to differentiate along each axis."""


class Jet(NamedTuple):
    """One derivative of one unknown; all orders zero is its value."""

    unknown: int
    orders: Orders


def axis_symbol(axis: int) -> sympy.Symbol:
    return sympy.Symbol(f"axis{axis}", real=True)


def normal_symbol(axis: int) -> sympy.Symbol:
    """A component of the unit normal of the place where an expression holds."""
    return sympy.Symbol(f"normal{axis}", real=True)


def switch_symbol(switch: int) -> sympy.Symbol:
    """1 where the switch's level is positive and 0 elsewhere."""
    return sympy.Symbol(f"switch{switch}", real=True)


def inferred_symbol(constant: int) -> sympy.Symbol:
    return sympy.Symbol(f"inferred{constant}", real=True)


def jet_symbol(unknown: int, orders: Orders) -> sympy.Symbol:
    return sympy.Symbol("_".join(["jet", *map(str, (unknown, *orders))]), real=True)


def jets_in(*expressions: sympy.Expr) -> dict[sympy.Symbol, Jet]:
    """The derivatives of unknowns that the expressions use, in a fixed order."""
    symbols = {symbol for expression in expressions for symbol in expression.free_symbols}
    numbers = {s: [int(n) for n in s.name.split("_")[1:]] for s in symbols if s.name.startswith("jet_")}
    return {s: Jet(n[0], tuple(n[1:])) for s, n in sorted(numbers.items(), key=lambda item: item[1])}
