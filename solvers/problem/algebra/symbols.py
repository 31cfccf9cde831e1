"""The symbols that a problem's expressions are made of. None carries a user's name, so none can clash."""

from collections.abc import Iterable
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


def variable_symbol(variable: int) -> sympy.Symbol:
    """What an integral runs over."""
    return sympy.Symbol(f"variable{variable}", real=True)


def nonlocal_symbol(index: int, axes: Iterable[int]) -> sympy.Symbol:
    """An entry of `Problem.nonlocals`. Its name carries the axes that it varies with."""
    return sympy.Symbol("_".join(["nonlocal", *map(str, (index, *sorted(axes)))]), real=True)


def nonlocals_in(*expressions: sympy.Expr) -> dict[sympy.Symbol, int]:
    """The entries of `Problem.nonlocals` that the expressions use directly, with their indices, in order."""
    symbols = {symbol for expression in expressions for symbol in expression.free_symbols}
    indices = {s: int(s.name.split("_")[1]) for s in symbols if s.name.startswith("nonlocal_")}
    return dict(sorted(indices.items(), key=lambda item: item[1]))


def varies_with(symbol: sympy.Symbol) -> set[int]:
    """The axes along which a `nonlocal_symbol` changes."""
    return set(map(int, symbol.name.split("_")[2:]))


def jet_symbol(unknown: int, orders: Orders) -> sympy.Symbol:
    return sympy.Symbol("_".join(["jet", *map(str, (unknown, *orders))]), real=True)


def jets_in(*expressions: sympy.Expr) -> dict[sympy.Symbol, Jet]:
    """The derivatives of unknowns that the expressions use, in a fixed order."""
    symbols = {symbol for expression in expressions for symbol in expression.free_symbols}
    numbers = {s: [int(n) for n in s.name.split("_")[1:]] for s in symbols if s.name.startswith("jet_")}
    return {s: Jet(n[0], tuple(n[1:])) for s, n in sorted(numbers.items(), key=lambda item: item[1])}
