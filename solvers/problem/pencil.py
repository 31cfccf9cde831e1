"""An eigenvalue problem as A u + μ B u = 0, where μ is a power of the user's constant: ω², say, or 1/k."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra.calculus import partial
from solvers.problem.algebra.probe import evaluate_in
from solvers.problem.algebra.symbols import inferred_symbol, jets_in
from solvers.problem.operator import patch_of
from solvers.problem.problem import Array, Constraint, Problem

_EIGENVALUE = inferred_symbol(0)
_TRIALS = np.array([1e-12, 1.0, 2.0, 1e12])
_POINTS, _INFINITE = 64, 1e-7
_OBLIQUE = np.array([0.81, 0.67, 0.53])


@dataclass(frozen=True)
class Pencil:
    stated: Problem

    @cached_property
    def power(self) -> float:
        """μ is the constant to this power."""
        return -self._written if self._multiplies_the_highest_derivative else self._written

    @cached_property
    def problem(self) -> Problem:
        """The same problem, with μ for its constant."""
        stated = self.stated
        equations, conditions = (
            tuple(replace(each, residual=self._linear(each.residual)) for each in group)
            for group in (stated.equations, stated.conditions)
        )
        return replace(
            stated,
            equations=equations,
            conditions=conditions,
            switches=tuple(replace(s, continuous=tuple(map(self._linear, s.continuous))) for s in stated.switches),
            continuous_along=lambda axis: tuple(map(self._linear, stated.continuous_along(axis))),
        )

    @cached_property
    def moving(self) -> list[int]:
        """The unknowns that μ multiplies. The others, like a pressure, follow from them."""
        masses = [partial(each.residual, _EIGENVALUE) for each in (*self.problem.equations, *self.problem.conditions)]
        return sorted({jet.unknown for jet in jets_in(*masses).values()})

    @property
    def paired(self) -> bool:
        """Whether all unknowns are complex. Then i times a mode is one too, and real fields have each mode twice."""
        names = self.stated.unknowns
        return names == tuple(part + name[3:] for name in names[::2] for part in ("re_", "im_"))

    def of_waves(self, wavenumber: float) -> np.ndarray:
        """The μ of plane waves, with the coefficients frozen at many points. None where only conditions hold μ."""
        problem, found = self.problem, []
        waves, count = 1j * wavenumber * _OBLIQUE[: len(problem.axes)], len(problem.unknowns)
        matrices = np.zeros((2, self._coefficients[0][2].shape[1], count, count), dtype=complex)
        for equation, jet, values in self._coefficients:
            matrices[:, :, equation, jet.unknown] += values * np.prod(waves ** np.array(jet.orders))
        for stiffness, mass in matrices.swapaxes(0, 1):
            try:
                inverses = np.linalg.eigvals(np.linalg.solve(stiffness, mass))
            except np.linalg.LinAlgError:
                continue
            found += (-1 / inverses[np.abs(inverses) > _INFINITE * np.abs(inverses).max()]).tolist()
        return np.array(found, dtype=complex)

    def typical(self, wavenumber: float) -> float:
        """A size of μ at which the terms with and without it balance, in waves of this length."""
        ratios = []
        for constraint in (*self.problem.equations, *self.problem.conditions):
            sizes = sum(np.abs(values) * wavenumber ** sum(jet.orders) for jet, values in self._terms(constraint))
            ratios += (sizes[0][sizes[1] > 0] / sizes[1][sizes[1] > 0]).tolist()  # type: ignore[index]
        return float(np.median([ratio for ratio in ratios if ratio > 0] or [1.0]))

    @cached_property
    def _coefficients(self) -> list:
        return [(index, *term) for index, each in enumerate(self.problem.equations) for term in self._terms(each)]

    def _terms(self, constraint: Constraint) -> Iterator[tuple]:
        """Each derivative with its coefficients in A and in B, [2, points]."""
        for symbol, jet in jets_in(constraint.residual).items():
            slope = partial(constraint.residual, symbol)
            yield jet, np.array([self._at(constraint, part, 0.0) for part in (slope, partial(slope, _EIGENVALUE))])

    def _at(self, constraint: Constraint, expression: sympy.Expr, eigenvalue: float) -> Array:
        points, normals = patch_of(constraint).probe
        picked = np.linspace(0, len(points) - 1, _POINTS).astype(int)
        return evaluate_in(self.stated, expression, points[picked], normals[picked], {_EIGENVALUE: eigenvalue})

    @cached_property
    def _written(self) -> float:
        """The one power in which the constant stands."""
        stated, powers = self.stated, set()
        for constraint in (*stated.equations, *stated.conditions):
            if constraint.residual.has(_EIGENVALUE):
                slopes = np.array(
                    [self._at(constraint, partial(constraint.residual, _EIGENVALUE), at) for at in _TRIALS]
                )
                with np.errstate(all="ignore"):
                    found = 1 + np.diff(np.log(np.abs(slopes[:, slopes.any(axis=0)])).T) / np.diff(np.log(_TRIALS))
                powers |= set(np.nan_to_num(found, posinf=0, neginf=0).round(6).ravel().tolist())
        places = [switch.level for switch in stated.switches]
        if len(powers) > 1 or 0 in powers or any(level.has(_EIGENVALUE) for level in places):
            name = stated.inferred[0].name
            raise InputError(
                f"an eigenvalue may stand in one power only, like {name}, {name}^2 or 1/{name}",
                key=f"infer.{name}",
                hint=f"For {name} beside {name}^2, add an unknown v with the equation v = {name}*{stated.unknowns[0]}.",
            )
        return powers.pop() if powers else 1.0

    @cached_property
    def _multiplies_the_highest_derivative(self) -> bool:
        """As in div(grad(p)/ω²) + p = 0, which is to be divided by that power."""
        parts = zip(*(self._split(each.residual) for each in self.stated.equations), strict=True)
        without, beside = (max((sum(jet.orders) for jet in jets_in(*each).values()), default=0) for each in parts)
        return beside > without

    def _split(self, expression: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """The terms without the constant, and the factor of its power."""
        vanishing = expression if self._written > 0 else expression.xreplace({_EIGENVALUE: 1 / _EIGENVALUE})
        factor = partial(expression, _EIGENVALUE).xreplace({_EIGENVALUE: sympy.S.One}) / self._written
        return vanishing.xreplace({_EIGENVALUE: sympy.S.Zero}), factor

    def _linear(self, expression: sympy.Expr) -> sympy.Expr:
        without, beside = self._split(expression)
        if without == 0 or beside == 0:
            return without + beside
        if self._multiplies_the_highest_derivative:
            return beside + _EIGENVALUE * without
        return without + _EIGENVALUE * beside
