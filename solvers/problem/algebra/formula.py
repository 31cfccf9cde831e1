"""Numbers from symbolic expressions, by walking their tree: no source code is made or run."""

import operator
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import sympy

from solvers.problem.algebra.tables import Tabulated

Operation = Callable[..., Any]

# numpy and torch agree on these names.
_FUNCTIONS = {
    **{name: name for plain in ("sin", "cos", "tan") for name in (plain, f"a{plain}", f"{plain}h", f"a{plain}h")},
    **{"atan2": "atan2", "exp": "exp", "log": "log", "sign": "sign", "floor": "floor", "Abs": "abs", "ceiling": "ceil"},
}
_SPECIAL = ("erf", "erfc")
_FOLDED: dict[str, Operation] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Pow": operator.pow,
    "And": operator.and_,
    "Or": operator.or_,
    "StrictLessThan": operator.lt,
    "LessThan": operator.le,
    "StrictGreaterThan": operator.gt,
    "GreaterThan": operator.ge,
    "Equality": operator.eq,
    "Unequality": operator.ne,
}


class Formulas:
    """Expressions evaluated together, each shared part once, on arrays of numpy or torch."""

    def __init__(self, expressions: Iterable[sympy.Expr], library: ModuleType = np) -> None:
        self._library, self._expressions = library, list(expressions)
        self._slots: dict[sympy.Basic, int] = {}
        self._start: list[Any] = []
        self._inputs: list[tuple[int, sympy.Symbol]] = []
        self._steps: list[tuple[int, Operation, list[int]]] = []
        self._outputs = [self._slot(expression) for expression in self._expressions]

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self._expressions, self._library.__name__)

    def __call__(self, values: Mapping[sympy.Symbol, Any]) -> list[Any]:
        """One array for each expression, or a plain number where it is constant."""
        slots = list(self._start)
        for slot, symbol in self._inputs:
            slots[slot] = values[symbol]
        for slot, operation, arguments in self._steps:
            slots[slot] = operation(*[slots[argument] for argument in arguments])
        return [slots[slot] for slot in self._outputs]

    @property
    def symbols(self) -> list[sympy.Symbol]:
        return [symbol for _, symbol in self._inputs]

    def _slot(self, node: sympy.Basic) -> int:
        if node in self._slots:
            return self._slots[node]
        arguments = [self._slot(argument) for argument in node.args] if node.free_symbols else []
        slot = self._slots[node] = len(self._start)
        self._start.append(None if node.free_symbols else _constant(node))
        if node.is_Symbol:
            self._inputs.append((slot, node))
        elif arguments and isinstance(node, Tabulated):
            self._steps.append((slot, partial(node.evaluate, self._library), arguments))
        elif arguments:
            self._steps.append((slot, self._operation(type(node).__name__), arguments))
        return slot

    def _operation(self, name: str) -> Operation:
        library = self._library
        if name in _FOLDED:
            return lambda *arguments: reduce(_FOLDED[name], arguments)
        if name in _FUNCTIONS:
            return getattr(library, _FUNCTIONS[name])
        if name in _SPECIAL:
            from scipy import special

            return getattr(special if library is np else library, name)

        def choose(test: Any, yes: Any, no: Any) -> Any:
            # torch would give two plain numbers single precision.
            return library.where(test, library.zeros_like(test, dtype=library.float64) + yes, no)

        def piecewise(*pieces: tuple[Any, Any]) -> Any:
            return reduce(lambda rest, piece: choose(piece[1], piece[0], rest), pieces[-2::-1], pieces[-1][0])

        others: dict[str, Operation] = {
            "Piecewise": piecewise,
            "ExprCondPair": lambda value, test: (value, test),
            "Not": operator.invert,
            "ITE": lambda test, yes, no: (test & yes) | (~test & no),
            "Min": lambda *arguments: reduce(lambda a, b: choose(a < b, a, b), arguments),
            "Max": lambda *arguments: reduce(lambda a, b: choose(a > b, a, b), arguments),
            "Heaviside": lambda x, at_zero: choose(x == 0, at_zero, choose(x > 0, 1.0, 0.0)),
        }
        return others[name]


def _rebuilt(expressions: list[sympy.Expr], library: str) -> Formulas:
    return Formulas(expressions, import_module(library))


def _constant(node: sympy.Basic) -> Any:
    if isinstance(node, sympy.Tuple):
        return tuple(_constant(part) for part in node.args)
    if node is sympy.zoo:  # A branch that divides by zero.
        return np.nan
    return float(node) if isinstance(node, sympy.Expr) else bool(node)
