"""The unknowns as they are declared, and the real fields that stand for them."""

import sympy

from solvers.errors import InputError
from solvers.problem.algebra.complexes import IMAGINARY
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.algebra.symbols import jet_symbol, jets_in
from solvers.problem.reading.schema import ProblemFile

MAX_FIELDS = 64


class Fields:
    def __init__(self, file: ProblemFile) -> None:
        self._axes = list(file.domain)
        self.names: list[str] = []
        """Of the real fields: a complex E gives re_E and im_E."""
        self.indices: dict[str, list[int]] = {}
        """The real fields of each declared unknown."""
        self.lacking: dict[int, tuple[int, ...]] = {}
        for name in set(file.complex) - set(file.fields):
            raise InputError(f"{name} is not an unknown", key="complex", hint=did_you_mean(name, file.fields))
        for name, declared in zip(file.fields, file.unknowns, strict=True):
            own = [f"re_{name}", f"im_{name}"] if name in file.complex else [name]
            self.indices[name] = list(range(len(self.names), len(self.names) + len(own)))
            self.names += own
            if lacking := self._lacking(name, declared):
                self.lacking |= dict.fromkeys(self.indices[name], lacking)
        if len(self.names) > MAX_FIELDS:
            raise InputError(f"there may be {MAX_FIELDS} unknowns, and a complex one counts twice", key="unknowns")

    def values(self) -> dict[str, sympy.Expr]:
        real = [jet_symbol(index, (0,) * len(self._axes)) for index in range(len(self.names))]
        whole = {name: real[i[0]] + IMAGINARY * real[i[-1]] * (len(i) - 1) for name, i in self.indices.items()}
        return dict(zip(self.names, real, strict=True)) | whole

    def axes_of(self, unknown: int) -> list[int]:
        return [axis for axis in range(len(self._axes)) if axis not in self.lacking.get(unknown, ())]

    def reduced(self, expression: sympy.Expr) -> sympy.Expr:
        """An expanded expression, without derivatives along the axes that their fields lack."""
        jets = jets_in(expression).items() if self.lacking else ()
        gone = [symbol for symbol, jet in jets if any(jet.orders[axis] for axis in self.lacking.get(jet.unknown, ()))]
        return expression.xreplace(dict.fromkeys(gone, sympy.S.Zero)) if gone else expression

    def _lacking(self, name: str, declared: str) -> tuple[int, ...]:
        if declared == name:
            return ()
        own = list(filter(None, declared[len(name) + 1 : -1].split(",")))
        if not own:
            raise InputError(f"{name} has no axis", key="unknowns", hint="An unknown number belongs in [infer].")
        for axis in set(own) - set(self._axes):
            raise InputError(f"{declared}: {axis} is not an axis", key="unknowns", hint=did_you_mean(axis, self._axes))
        if own != [axis for axis in self._axes if axis in own]:
            hint = f"Write {name}({', '.join(axis for axis in self._axes if axis in own)})."
            raise InputError(f"{declared}: the axes go in the order of [domain]", key="unknowns", hint=hint)
        return tuple(index for index, axis in enumerate(self._axes) if axis not in own)
