"""Between the names in a user's file and the symbols that stand for them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

import sympy
from sympy.printing.str import StrPrinter

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.problem.algebra.calculus import MAX_ORDER
from solvers.problem.algebra.symbols import Jet, axis_symbol
from solvers.problem.algebra.tables import Tabulated
from solvers.problem.problem import Problem


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint that offers the known name most like this one, if any is like it."""
    known = list(known)
    close = [other for other in known if other.lower() == name.lower()]
    close += [other for other in known if sorted(other) == sorted(name)]
    close += get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]}?" if close else None


def split_derivative(name: str, bases: Iterable[str], axes: Sequence[str]) -> tuple[str, list[int]] | None:
    """Read u_xt as the base u and the axes x and t; None if the name does not read so."""
    axis = "|".join(map(re.escape, sorted(axes, key=len, reverse=True)))
    for base in sorted(bases, key=len, reverse=True):
        suffix = name[len(base) :]
        if name.startswith(f"{base}_") and re.fullmatch(f"(?:_?(?:{axis})){{1,12}}", suffix):
            return base, [axes.index(found) for found in re.findall(axis, suffix)]
    return None


def prime_axis(axes: Sequence[str]) -> int | None:
    """The axis that y' differentiates along: the only one, or the only one of t, x, y and z."""
    usual = [index for index, name in enumerate(axes) if len(axes) == 1 or name in ("t", "x", "y", "z")]
    return usual[0] if len(usual) == 1 else None


def jet_named(problem: Problem, name: str) -> Jet:
    """The value or derivative of an unknown that is written u, u_xx or y'."""
    axes = [axis.name for axis in problem.axes]
    typed = plain(name).strip()
    base = typed.rstrip("'")
    primes, primed = len(typed) - len(base), prime_axis(axes)
    found = (base, []) if base in problem.unknowns else split_derivative(base, problem.unknowns, axes)
    if found is None or (primes and primed is None):
        examples = [f"{unknown}_{axis * order}" for unknown in problem.unknowns for axis in axes for order in (1, 2)]
        hint = did_you_mean(typed, examples) or f"Write them like {examples[0]} or {examples[1]}."
        raise InputError(f"{name!r} is not an unknown or a derivative of one", hint=hint)
    along = [*found[1], *[primed] * primes]
    if len(along) > MAX_ORDER:
        raise InputError(f"{name!r}: derivatives go up to order {MAX_ORDER}")
    return Jet(problem.unknowns.index(found[0]), tuple(along.count(axis) for axis in range(len(axes))))


def jet_name(problem: Problem, jet: Jet) -> str:
    suffix = "".join(axis.name * order for axis, order in zip(problem.axes, jet.orders, strict=True))
    return problem.unknowns[jet.unknown] + (f"_{suffix}" if suffix else "")


def written(expression: sympy.Expr, axes: Sequence[str], others: Mapping[sympy.Symbol, str] | None = None) -> str:
    """An expression in the notation of problem files, with numbers to six digits."""
    return _Printer({axis_symbol(axis): name for axis, name in enumerate(axes)} | dict(others or {})).doprint(
        expression
    )


class _Printer(StrPrinter):
    def __init__(self, names: Mapping[sympy.Symbol, str]) -> None:
        super().__init__()
        self._names = names

    def doprint(self, expression: sympy.Expr) -> str:
        return str(super().doprint(expression)).replace("**", "^")

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        return self._names.get(symbol, symbol.name)

    def _print_Float(self, number: sympy.Float) -> str:
        return f"{float(number):.6g}"

    def _print_Function(self, call: sympy.Function) -> str:
        if not isinstance(call, Tabulated):
            return str(super()._print_Function(call))
        orders = call.orders or ()
        marks = "'" * sum(orders) if len(orders) == 1 else "".join(f"_{i + 1}" * n for i, n in enumerate(orders))
        return f"{call.name}{marks}({self.stringify(call.args, ', ')})"

    def _print_Choice(self, choice: sympy.Expr) -> str:
        level, yes, no = map(self._print, choice.args)
        return (
            f"abs({level})"
            if choice.args[0] == choice.args[1] == -choice.args[2]
            else f"where({level} > 0, {yes}, {no})"
        )

    def _print_Piecewise(self, piecewise: sympy.Piecewise) -> str:
        *pieces, (last, _) = piecewise.args
        opened = "".join(f"where({self._print(test)}, {self._print(value)}, " for value, test in pieces)
        return opened + self._print(last) + ")" * len(pieces)
