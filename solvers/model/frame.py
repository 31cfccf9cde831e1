"""What stands around the network: coordinates to features on the way in, outputs to fields on the way out."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import factorial

import numpy as np
import sympy
import torch
from torch import Tensor

from solvers.compute.device import uploaded
from solvers.model.lift import OFFSET, face_value, lift
from solvers.model.local import Box
from solvers.model.singular.fronts import Front
from solvers.model.singular.wedges import Jump, Wedge
from solvers.network.jets import Jets
from solvers.network.known import coordinates, known_jets
from solvers.network.protocol import Network
from solvers.network.restricted import Restricted
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import axis_symbol
from solvers.problem.problem import Array, Place, Problem

INWARD = 1e-9
"""A step off an edge, as a share of the axis: far more than rounding, far less than any feature."""


@dataclass(frozen=True)
class Inputs:
    """Points made ready for the network. Fields are float64 and in the problem's units, whatever the network's."""

    features: Tensor
    lift: Tensor
    """[unknowns, channels, points]"""
    mixing: Tensor
    """[unknowns, field channels, output channels, points]: Leibniz's rule for the envelope, with all scales."""
    heads: Tensor | None
    """[heads, 1, 1, points]: which set of outputs holds at each point, where there are switches."""

    def fields(self, outputs: Tensor) -> Tensor:
        if self.heads is not None:
            outputs = (outputs.unflatten(-3, (len(self.heads), -1)) * self.heads).sum(-4)
        if self.mixing.ndim == 3:
            return torch.addcmul(self.lift, self.mixing, outputs.double())
        return (self.mixing * outputs.double().unsqueeze(-3)).sum(-2).add_(self.lift)

    def pull_back(self, sensitivity: Tensor) -> Tensor:
        mixed = self.mixing * sensitivity if self.mixing.ndim == 3 else (self.mixing * sensitivity.unsqueeze(2)).sum(1)
        mixed = mixed.to(self.features.dtype)
        return mixed if self.heads is None else (mixed * self.heads).flatten(0, 1)


@dataclass(frozen=True)
class Frame:
    problem: Problem
    box: Box
    """The range of each axis that the network covers: the domain's, or one window of time."""
    offsets: tuple[float, ...]
    scales: tuple[float, ...]
    built_in: tuple[int, ...] = ()
    """The conditions that hold whatever the weights."""
    harmonics: int = 1
    """How many sines and cosines stand for a periodic axis."""
    fronts: tuple[Front, ...] = ()
    wedges: tuple[Wedge, ...] = ()
    jumps: tuple[Jump, ...] = ()
    """Known parts of the fields. With any, no condition is built in."""
    logarithmic: tuple[int, ...] = ()
    """The axes that enter by their logarithm."""

    @cached_property
    def half(self) -> Array:
        return np.array([(high - low) / 2 for low, high in self.box])

    @cached_property
    def feature_axes(self) -> list[int | None]:
        """For each feature, the axis that it maps linearly; None for the others."""
        plain = [index for index, axis in enumerate(self.problem.axes) if not axis.periodic]
        others = 2 * self.harmonics * (len(self.box) - len(plain)) + len(
            self.problem.switches + self.fronts + self.wedges
        )
        return [*plain, *[None] * others]

    @property
    def outputs(self) -> int:
        """Neighbours across a switch have outputs of their own, so that one can move while the other holds still."""
        return len(self.scales) * (len(self.problem.switches) + 1)

    @cached_property
    def lifts(self) -> list[tuple[sympy.Expr, sympy.Expr]]:
        values = [found for index in self.built_in if (found := face_value(self.problem.conditions[index]))]
        axes = tuple(type(axis)(axis.name, *ends) for axis, ends in zip(self.problem.axes, self.box, strict=True))
        return [
            lift(axes, tuple(face for field, face in values if field == unknown)) for unknown in range(len(self.scales))
        ]

    def restricted(self, network: Network) -> Network:
        """The network, with each unknown of fewer axes blind to the features that vary along the others."""
        problem, count = self.problem, len(self.scales)
        if not problem.lacking:
            return network
        axes = range(len(self.box))
        needs = [{axis} for axis in axes if not problem.axes[axis].periodic]
        needs += [{axis} for axis in axes if problem.axes[axis].periodic for _ in range(2 * self.harmonics)]
        needs += [{axis for axis in axes if switch.level.has(axis_symbol(axis))} for switch in problem.switches]
        needs += [set(axes)] * len(self.fronts + self.wedges)
        seen = [tuple(need.isdisjoint(problem.lacking.get(unknown, ())) for need in needs) for unknown in range(count)]
        views = list(dict.fromkeys(seen))
        # It has the same output on every side of a switch.
        sources = [
            views.index(seen[unknown]) * self.outputs + unknown + head * count * (unknown not in problem.lacking)
            for head in range(self.outputs // count)
            for unknown in range(count)
        ]
        return Restricted(network, tuple(views), tuple(sources))

    def share_of(self, place: Place) -> float:
        """How much of a place, if any, lies in this window of time."""
        if (time := self.problem.time) is None:
            return 1.0
        (start, stop), axis = self.box[time], self.problem.axes[time]
        return (
            float(start <= place.fixed[time] <= stop)
            if time in place.fixed
            else (stop - start) / (axis.high - axis.low)
        )

    def prepare(self, points: Array, sides: Array, jets: Jets, dtype: torch.dtype, device: torch.device) -> Inputs:
        """`sides` is [switches, points]: 0 or 1."""
        # The network differentiates along axes mapped to [-1, 1], so that float32 holds any units.
        stretch = np.prod(self.half ** np.array(jets.orders), axis=1)[:, None]
        features = uploaded(self._features(points, sides, jets, stretch), device, dtype)
        gains = np.array(self.scales)[:, None, None] / stretch
        if self.built_in:
            pairs = zip(self.lifts, self.offsets, strict=True)
            known = np.array([known_jets(pair, jets, points, {OFFSET: offset}) for pair, offset in pairs])
            lifted, mixing = known[:, 0], np.zeros((len(gains), len(jets), len(jets), len(points)))
            for whole, part, rest, factor in jets.leibniz:
                mixing[:, whole, part] = known[:, 1, rest] * (factor * gains[:, part])
        else:
            lifted, mixing = np.zeros_like(gains), gains
            lifted[:, 0, 0] = self.offsets
        for jump in self.jumps:
            lifted = lifted + np.eye(len(gains))[jump.unknown, :, None, None] * jump.jets(self.problem, points, jets)
        owners = np.arange(len(sides) + 1).reshape(-1, 1, 1, 1) == sides.sum(0)
        heads = uploaded(owners, device, dtype) if len(sides) else None
        return Inputs(features, uploaded(lifted, device), uploaded(mixing, device), heads)

    def _features(self, points: Array, sides: Array, jets: Jets, stretch: Array) -> Array:
        features = np.zeros((len(self.feature_axes), len(jets), len(points)))
        rows = iter(features)
        mapped = (points - np.mean(self.box, axis=1)) / self.half
        for index in sorted(range(len(self.box)), key=lambda index: self.problem.axes[index].periodic):
            pure = [(channel, sum(o)) for channel, o in enumerate(jets.orders) if sum(o) == o[index]]
            if index in self.logarithmic:
                row, column, (low, high) = next(rows), points[:, index], np.log(self.box[index])
                row[0] = 2 * (np.log(column) - low) / (high - low) - 1
                for channel, order in pure[1:]:
                    row[channel] = -2 * factorial(order - 1) * (-self.half[index] / column) ** order / (high - low)
                continue
            if not self.problem.axes[index].periodic:
                row = next(rows)
                for channel, order in pure[:2]:
                    row[channel] = 1 if order else mapped[:, index]
                continue
            for wavenumber in np.pi * np.arange(1, self.harmonics + 1):
                cos, sin = np.cos(wavenumber * mapped[:, index]), np.sin(wavenumber * mapped[:, index])
                cycle = (sin, cos, -sin, -cos)
                for shift in range(2):
                    row = next(rows)
                    for channel, order in pure:
                        row[channel] = cycle[(shift + order) % 4] * wavenumber**order
        # A switch is an input that no derivative sees, so each side has a smooth function of its own.
        for side in sides:
            next(rows)[0] = 2 * side - 1
        for singular in self.fronts + self.wedges:
            next(rows)[:] = singular.jets(self.problem, points, jets) * stretch
        return features


@lru_cache(maxsize=64)
def _levels(levels: tuple[sympy.Expr, ...]) -> Formulas:
    return Formulas(levels)


def sides_of(problem: Problem, points: Array, box: Box | None = None) -> Array:
    """[switches, points]: 1 where a switch's level is positive.

    A point on the edge of the box, by default the domain's, takes the side within: the other may own no point of it.
    """
    if not problem.switches:
        return np.empty((0, len(points)))
    low, high = np.transpose(box or problem.box)
    inside = points.clip(low + INWARD * (high - low), high - INWARD * (high - low))
    return (np.array(_levels(tuple(switch.level for switch in problem.switches))(coordinates(inside))) > 0).astype(
        float
    )
