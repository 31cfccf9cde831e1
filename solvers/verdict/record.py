"""What a linearisation of the problem tells of an answer, in a form that any kind of model can fill in."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from solvers.model.model import Model
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array
from solvers.verdict.measurements import Misfit
from solvers.verdict.scatter import parameter_values, parameters_of, scatter

_POINTS, _POINTS_A_WINDOW, _POINTS_A_SETTING = 1024, 32, 64
# A field may be flat at one value of a parameter, so its spread there counts as at least this share of the whole.
_FLATTEST, _FLATTEST_OVER_DECADES, _DECADE = 0.05, 1e-3, 10


@dataclass(frozen=True)
class Freedom:
    """Changes of the fields that the linearised equations, conditions and measurements do not notice."""

    unknowns: tuple[int, ...]
    """Those that change."""
    endless: bool
    """Whether a whole function is free, and not only a few modes."""


@dataclass(frozen=True)
class Conflict:
    """A smooth part of the residual that no change of the fields can remove."""

    texts: tuple[str, ...]
    """The equations and conditions that share it, the largest share first."""
    size: float
    """Relative to the size of their terms."""


class Worst(NamedTuple):
    error: float
    unknown: int
    parameters: Mapping[str, float]
    """Their values where the error is largest; empty if it is over their whole range."""


@dataclass(frozen=True, eq=False)
class Estimate:
    model: Model
    samples: Callable[[Array, Jet], Array]
    """[points, K] for one derivative of one field: samples of its error, whose squares sum to the error's square.

    The first is the correction that the linearised problem asks for, with its sign.
    """
    rough: Array
    """Each field's root mean square error beyond the samples: what the model cannot represent."""
    scales: Array
    """A typical size of each field's changes."""
    residual: float
    """The root mean square residual over the size of its terms, in the worst window; infinite where it is undefined."""
    noise_samples: int = 0
    """How many of the last samples stand for the noise in the measurements."""
    constant_samples: Array = field(default_factory=lambda: np.zeros((0, 0)))
    """[constants, K]: the same samples of the inferred constants' errors."""
    covariance: Array | None = None
    """Of the inferred constants. NaN in the row and column of one that nothing identifies."""
    misfits: Mapping[str, Misfit] = field(default_factory=dict)
    """By measured field."""
    small_culprit: Array | None = None
    """A point of the small source, pulse or part of the boundary that holds most of the residual, if one does."""
    freedom: Freedom | None = None
    conflict: Conflict | None = None
    stable: bool | None = None
    """For a steady nonlinear problem, whether small disturbances would die away."""
    singular: Mapping[int, list[float]] = field(default_factory=dict)
    """For a field that grows without bound at a corner, that point. The errors leave out its nearest surroundings."""

    @property
    def relative(self) -> float:
        return self.worst.error

    @property
    def errors(self) -> Array:
        """Each field's root mean square error."""
        mean = self._overall[0].mean(1)
        return np.hypot(self._size(self._overall[1]), np.finfo(float).eps * np.hypot(mean, self.scales))

    @property
    def noise(self) -> float:
        """The relative error of the worst field that noise in the measurements causes alone."""
        samples = self._overall[1][..., ::-1][..., : self.noise_samples]
        return float((np.sqrt(np.square(samples).sum(-1).mean(-1)) / self.spreads).max())

    @property
    def own_error(self) -> float:
        """Without what noise in the measurements causes, which no more training would lower."""
        return math.sqrt(max(0, self.relative**2 - 1.00001 * self.noise**2))

    @cached_property
    def spreads(self) -> Array:
        """What each error is relative to: the field's standard deviation, or its scale if it is constant.

        A failed run also ends nearly flat against scales that were too large. So a field must be flatter still to
        count as constant, unless another one shows that the scales are real.
        """
        spreads = self._overall[0].std(1)
        flat = 1e-3 if (spreads / self.scales).max() > 0.03 else 1e-7
        return np.where((spreads < 10 * self.errors) & (spreads < flat * self.scales), self.scales, spreads)

    @cached_property
    def worst(self) -> Worst:
        """The largest relative error of any field, at any one value of the parameters."""
        relative = np.nan_to_num(self.errors / self.spreads, nan=np.inf, posinf=np.inf)
        overall = Worst(float(relative.max()), int(relative.argmax()), {})
        if not (np.isfinite(overall.error) and parameters_of(self.model.problem)):
            return overall
        return max(overall, self._worst_setting(), key=lambda each: each.error)

    def band(self, points: Array) -> Array:
        """One standard error of each field, [points, unknowns], from the noise and from the model itself."""
        return np.sqrt(np.square(self._of_fields(points)).sum(-1).T + self.rough**2)

    @cached_property
    def _points(self) -> Array:
        problem, first, last = self.model.problem, self.model.pieces[0].box, self.model.pieces[-1].box
        box = tuple((low, high) for (low, _), (_, high) in zip(first, last, strict=True))
        return scatter(problem, problem.interior, max(_POINTS, _POINTS_A_WINDOW * self.model.windows), box)[0]

    @cached_property
    def _overall(self) -> tuple[Array, Array]:
        return self.model.values(self._points).T, self._of_fields(self._points)

    def _of_fields(self, points: Array) -> Array:
        """[unknowns, points, K]"""
        return np.stack([self.samples(points, Jet(each, (0,) * points.shape[1])) for each in range(len(self.scales))])

    def _size(self, samples: Array) -> Array:
        """[..., unknowns] for [..., unknowns, points, K]"""
        return np.sqrt(np.square(samples).sum(-1).mean(-1) + self.rough**2)

    def _worst_setting(self) -> Worst:
        problem = self.model.problem
        parameters, settings = parameters_of(problem), parameter_values(problem)
        points = np.tile(self._points[:_POINTS_A_SETTING], (len(settings), 1, 1))
        points[..., parameters] = settings[:, None]
        flat, shape = np.concatenate(points), (len(self.scales), *points.shape[:2])
        values = self.model.values(flat).T.reshape(shape).swapaxes(0, 1)
        errors = self._size(self._of_fields(flat).reshape(*shape, -1).swapaxes(0, 1))
        least = _FLATTEST * self.spreads
        axes = (problem.axes[index] for index in parameters)
        if any(axis.logarithmic or 0 < _DECADE * axis.low < axis.high for axis in axes):
            least = _FLATTEST_OVER_DECADES * np.minimum(self.spreads, np.abs(values).max(-1))
        varying = self.spreads != self.scales
        with np.errstate(all="ignore"):
            relative = np.nan_to_num(errors / np.maximum(values.std(-1), least), nan=np.inf, posinf=np.inf)
        setting, unknown = np.unravel_index(np.where(varying, relative, 0).argmax(), relative.shape)
        where = {problem.axes[axis].name: float(settings[setting, at]) for at, axis in enumerate(parameters)}
        return Worst(float(relative[setting, unknown]) if varying.any() else 0.0, int(unknown), where)
