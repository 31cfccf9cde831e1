"""The terms of the loss. Each is one residual on one place, and knows how to draw and weigh its own rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from solvers.loss.chunks import Fields
from solvers.loss.focus import Foci, Focus
from solvers.loss.likeness import local_likeness, sharing_sums
from solvers.loss.links import Reach
from solvers.loss.partition import Partition
from solvers.loss.residual import TARGET, Residual, compiled
from solvers.loss.sampling import Draw, Sampler, evened
from solvers.model.frame import INWARD, Frame, sides_of
from solvers.model.piece import Piece
from solvers.problem.algebra.symbols import Jet, jet_symbol, jets_in, varies_with
from solvers.problem.geometry.places import Patch
from solvers.problem.integrals.sites import Sites
from solvers.problem.nonlocals import Integral
from solvers.problem.problem import Array, Place, Problem

_FEWEST_ON_A_PLACE = 16
_THINNING = 12
_MEASUREMENTS_AT_ONCE = 4096


@dataclass(frozen=True)
class Rows:
    """One term's points, each of which gives one row of the least-squares problem."""

    term: "Term"
    points: Array
    normals: Array
    targets: Array
    shares: Array
    """How much of the term's mean square each row stands for."""
    focused: np.ndarray | None = None
    """Which rows were sent to something small, if any were."""
    before: Fields | None = None
    """The fields of all the windows before, which a delay or an integral over history may read."""

    def __len__(self) -> int:
        return len(self.points)

    @property
    def sites(self) -> Sites:
        return Sites(self.points, self.normals, {TARGET: self.targets})

    def take(self, chosen: "np.ndarray | slice", shares: Array | None = None) -> "Rows":
        shares = self.shares[chosen] if shares is None else shares
        focused = None if self.focused is None else self.focused[chosen]
        points, normals, targets = self.points[chosen], self.normals[chosen], self.targets[chosen]
        return Rows(self.term, points, normals, targets, shares, focused, self.before)


@dataclass(frozen=True, eq=False)
class Term:
    """A condition. The other kinds of term change what they need to."""

    text: str
    residual: Residual
    place: Place
    focus: Focus | None = None
    jet: Jet | None = None
    """What a handover or a measurement gives the value of."""
    frame: Frame = field(kw_only=True, repr=False)

    governs: ClassVar[bool] = False
    """Whether it is one of the equations."""
    measured: ClassVar[bool] = False
    """Whether its targets are noisy measurements."""
    handed_over: ClassVar[bool] = False
    """Whether its targets come from the window before."""
    one_sided: ClassVar[bool] = True
    """Whether a row is the residual at a single point."""

    @cached_property
    def likeness(self) -> Residual:
        """A residual of about the same size that needs no other points, to weigh the rows by."""
        residual = self.residual
        return compiled(local_likeness(self.frame.problem, residual.expression)) if residual.nonlocals else residual

    def count(self, points: int, equations: int, others: int) -> int:
        """Its rows, where the equations share `points`: as dense a cover of its place as theirs."""
        dimension = self.place.dimension - self.handed_over
        if len(self.place.fixed) + self.handed_over == len(self.frame.box):
            return 1
        cover = 4 * points ** (dimension / len(self.frame.box))
        return int(max(_FEWEST_ON_A_PLACE, min(points / max(4, others), cover)))

    def draw(
        self, sampler: Sampler, count: int, before: Fields | None = None, partition: Partition | None = None
    ) -> Rows:
        """`before` gives the fields of the windows before, and `partition` is what `partition` gave."""
        return self._rows(sampler.draw(self.frame, self.place, count, self.focus), before)

    def masses(self, rows: Rows, residuals: Array) -> Array:
        """How much each row of a pool deserves to be trained on: half by its share, half by its weighted residual."""
        size = np.nan_to_num(np.abs(residuals) * np.sqrt(rows.shares), nan=0, posinf=0)
        return rows.shares + size / (size.sum() or 1)

    def partition(self, rows: Rows, masses: Array) -> Partition | None:
        """What makes its later pools denser where these masses are."""
        return None

    def emphasis(self, equations: float, measurements: float) -> float:
        """Which of these weights its residuals get, if either."""
        return 1.0

    def sides(self, rows: Rows) -> list[tuple[float, Array]]:
        """What a row adds up: a factor and the switches, [switches, rows], for each value of the residual."""
        # A boundary point takes the side that lies inside the domain.
        inside = rows.points - INWARD * rows.normals * self.frame.half
        return [(1.0, sides_of(self.frame.problem, inside, self.frame.box))]

    def inherited(self, rows: Rows, piece: Piece, samples: Fields) -> Array:
        """[rows, k]: how its residuals change with k samples of the error of the windows before."""
        if not (self.residual.nonlocals and self.one_sided):
            return np.zeros((len(rows), 1))
        return Reach(piece, rows.before).inherited(self.residual.expression, rows.sites, samples)

    def _rows(self, draw: Draw, before: Fields | None, targets: Array | None = None) -> Rows:
        targets = np.zeros(len(draw.points)) if targets is None else targets
        points = sharing_sums(self.frame.problem, self.residual, self.place, draw.points)
        return Rows(self, points, draw.normals, targets, draw.shares, draw.focused, before)


class Equation(Term):
    governs = True

    def count(self, points: int, equations: int, others: int) -> int:
        """Fewer where each row has an integral of its own."""
        entries, axes = self.frame.problem.nonlocals, len(self.frame.box)
        own = (s for s, index in self.residual.nonlocals.items() if isinstance(entries[index], Integral))
        dear = any(len(varies_with(symbol)) == axes for symbol in own)
        return max(_FEWEST_ON_A_PLACE, points // equations // (max(2, _THINNING // axes**2) if dear else 1))

    def draw(
        self, sampler: Sampler, count: int, before: Fields | None = None, partition: Partition | None = None
    ) -> Rows:
        if partition is None:
            return super().draw(sampler, count, before)
        return self._rows(sampler.follow(self.frame, partition, count, self.focus), before)

    def partition(self, rows: Rows, masses: Array) -> Partition | None:
        return None if cast(Patch, self.place).ball else Partition.of(evened(self.frame, rows.points), masses)

    def emphasis(self, equations: float, measurements: float) -> float:
        return equations


@dataclass(frozen=True, eq=False)
class Interface(Term):
    """A row is the difference between the two sides of a switch."""

    switch: int = 0
    one_sided = False

    def sides(self, rows: Rows) -> list[tuple[float, Array]]:
        ((_, sides),) = super().sides(rows)
        own = np.arange(len(sides))[:, None] == self.switch
        return [(1.0, np.where(own, 1.0, sides)), (-1.0, np.where(own, 0.0, sides))]


class Handover(Term):
    handed_over = True

    def draw(
        self, sampler: Sampler, count: int, before: Fields | None = None, partition: Partition | None = None
    ) -> Rows:
        draw = sampler.draw(self.frame, self.place, count, self.focus, start=True)
        return self._rows(draw, before, before(draw.points, self.jet) if before and self.jet else None)

    def inherited(self, rows: Rows, piece: Piece, samples: Fields) -> Array:
        assert self.jet
        return -samples(rows.points, self.jet)


class Measurements(Term):
    measured = True

    def count(self, points: int, equations: int, others: int) -> int:
        return max(points, _MEASUREMENTS_AT_ONCE)

    def draw(
        self, sampler: Sampler, count: int, before: Fields | None = None, partition: Partition | None = None
    ) -> Rows:
        """All of them, in the file's order. With stated noise each weighs the inverse of its variance."""
        data, jet = self.frame.problem.data, self.jet
        assert data is not None and jet is not None
        known = np.isfinite(data.values)
        shares = known / np.maximum(1, known.sum(axis=0))
        if data.sigmas is not None:
            precisions = np.where(known, np.nan_to_num((self.frame.scales / data.sigmas) ** 2), 0)
            stated = precisions.any(axis=0)
            shares[:, stated] = precisions[:, stated] * stated.sum() / precisions.sum()
        chosen = known[:, jet.unknown]
        points = data.points[chosen]
        return Rows(self, points, 0 * points, data.values[chosen, jet.unknown], shares[chosen, jet.unknown])

    def masses(self, rows: Rows, residuals: Array) -> Array:
        """Favouring the outliers would skew the fit."""
        return rows.shares

    def emphasis(self, equations: float, measurements: float) -> float:
        return measurements


def time_orders(problem: Problem) -> list[int]:
    """Each unknown's highest derivative in time."""
    jets = jets_in(*(equation.residual for equation in problem.equations)).values()
    return [
        max(
            (jet.orders[problem.time] for jet in jets if jet.unknown == unknown and problem.time is not None), default=0
        )
        for unknown in range(len(problem.unknowns))
    ]


def terms_of(frame: Frame, constants: Sequence[float] | None = None) -> list[Term]:
    """All that the network in a frame has to satisfy. `constants` tell where sources of unknown position are."""
    problem, time, foci = frame.problem, frame.problem.time, Foci(frame, constants)
    terms: list[Term] = [
        Equation(each.text, compiled(each.residual), each.place, foci.inside, frame=frame) for each in problem.equations
    ]
    terms += [
        Term(each.text, compiled(each.residual), each.place, foci.on(each), frame=frame)
        for index, each in enumerate(problem.conditions)
        if index not in frame.built_in and frame.share_of(each.place)
    ]
    terms += [
        Interface(each.text, compiled(quantity), each.place, foci.across(each.place), switch=index, frame=frame)
        for index, each in enumerate(problem.switches)
        for quantity in each.continuous
    ]
    if time is not None and frame.box[time][0] > problem.axes[time].low:
        for unknown, order in enumerate(time_orders(problem)):
            jets = [Jet(unknown, tuple(n * (axis == time) for axis in range(len(frame.box)))) for n in range(order)]
            terms += [replace(_given(Handover, frame, jet), focus=foci.inside) for jet in jets]
    if problem.data is not None:
        measured = np.flatnonzero(np.isfinite(problem.data.values).any(0))
        terms += [_given(Measurements, frame, Jet(int(unknown), (0,) * len(frame.box))) for unknown in measured]
    return terms


def row_counts(terms: Sequence[Term], points: int) -> list[int]:
    equations = sum(term.governs for term in terms)
    return [term.count(points, equations, len(terms) - equations) for term in terms]


def field_rows(frame: Frame, jet: Jet, points: Array) -> Rows:
    """Rows whose residuals are one derivative of one field."""
    return Rows(_given(Term, frame, jet), points, 0 * points, np.zeros(len(points)), np.ones(len(points)))


def _given(kind: type[Term], frame: Frame, jet: Jet) -> Term:
    text = f"the {kind.__name__.lower()} of {frame.problem.unknowns[jet.unknown]}"
    return kind(text, compiled(jet_symbol(*jet) - TARGET), frame.problem.interior, jet=jet, frame=frame)
