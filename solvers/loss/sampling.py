"""Where the residuals are taken."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from solvers.loss.partition import Partition
from solvers.loss.terms import Fields, Term
from solvers.model.frame import Frame
from solvers.problem.geometry.domain import domain_of
from solvers.problem.problem import Array, Place

_EDGE_EVERY = 4
_EDGE_POINTS_IN = 16
_EDGE_SHARE = 0.3
_MOST_CANDIDATES = 1 << 21
_FEWEST_ON_A_PLACE = 16
_READINGS_AT_ONCE = 4096


@dataclass(frozen=True)
class Rows:
    """One term's points, each of which is one row of the least-squares problem."""

    term: Term
    points: Array
    normals: Array
    targets: Array
    shares: Array
    """How much of the term's mean square each row stands for."""

    def __len__(self) -> int:
        return len(self.points)

    def take(self, chosen: "np.ndarray | slice", shares: Array | None = None) -> "Rows":
        shares = self.shares[chosen] if shares is None else shares
        return Rows(self.term, self.points[chosen], self.normals[chosen], self.targets[chosen], shares)


class Sampler:
    """Low-discrepancy points, a share of them drawn towards the edges, where thin layers hide."""

    def __init__(self, axes: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self._sobol = qmc.Sobol(axes, rng=rng)
        self._unit = self._sobol.random(1024)

    def locate(
        self, frame: Frame, place: Place, count: int, edges: bool = False, start: bool = False
    ) -> tuple[Array, Array]:
        """Up to `count` points of a place within the frame's window, or at its start, and their normals."""
        time, asked = frame.problem.time, count
        while True:
            unit = self._shifted(asked)
            if edges:
                self._draw_to_edges(frame, unit[::_EDGE_EVERY])
            if time is not None:
                axis, (low, high) = frame.problem.axes[time], frame.box[time]
                unit[:, time] = (low - axis.low + (not start) * unit[:, time] * (high - low)) / (axis.high - axis.low)
            points, normals = place.locate(unit)
            if time is not None and frame.box[time] != (axis.low, axis.high) and not start:
                inside = (low <= points[:, time]) & (points[:, time] <= high)
                points, normals = points[inside], normals[inside]
            if len(points) >= count or asked >= _MOST_CANDIDATES or (not len(points) and asked >= 1 << 14):
                return points[:count], normals[:count]
            asked = min(_MOST_CANDIDATES, int(1.2 * asked * (count + 8) / (len(points) + 1)))

    def rows(self, frame: Frame, term: Term, count: int, before: Fields | None) -> Rows:
        """`before` gives the fields of the window that hands over to this one."""
        data = frame.problem.data
        if term.kind == "data" and data is not None and term.jet:
            targets = data.values[:, term.jet.unknown]
            chosen = np.flatnonzero(np.isfinite(targets))
            points, normals, targets = data.points[chosen], np.zeros_like(data.points[chosen]), targets[chosen]
        else:
            points, normals = self.locate(frame, term.place, count, edges=True, start=term.kind == "handover")
            targets = before(points, term.jet) if before and term.jet else np.zeros(len(points))
        return Rows(term, points, normals, targets, np.full(len(points), 1 / max(1, len(points))))

    def adapted_rows(self, frame: Frame, term: Term, count: int, partition: Partition) -> Rows:
        """About `count` interior points that follow a partition, and a few at the edges in case it overlooks them."""
        domain, asked = domain_of(frame.problem), count
        while True:
            points, volumes = partition.place(self._shifted(asked))
            if domain.region is not None:
                inside = domain.inside(points)
                points, volumes = points[inside], volumes[inside]
            if len(points) >= 0.8 * count or asked >= _MOST_CANDIDATES:
                break
            asked = min(_MOST_CANDIDATES, int(asked * (count + 8) / (len(points) + 1)))
        unit = np.empty((count // _EDGE_POINTS_IN, len(frame.box)))
        self._draw_to_edges(frame, unit)
        edges = np.array(frame.box)[:, 0] + 2 * frame.half * unit
        edges = edges if domain.region is None else edges[domain.inside(edges)]
        shares = np.concatenate([volumes, np.full(len(edges), _EDGE_SHARE * volumes.mean())])
        points = np.concatenate([points, edges])
        return Rows(term, points, np.zeros_like(points), np.zeros(len(points)), shares / shares.sum())

    def choose(self, rows: Rows, masses: Array, count: int) -> Rows:
        """Choose rows in proportion to their masses. Each weighs what it stands for, so that means stay the same."""
        if count >= len(rows):
            return rows
        chance = np.minimum(1, masses * count / masses.sum())
        chance += (1 - chance) * (count - chance.sum()) / (len(rows) - chance.sum())
        # Evenly spaced marks along the rows, which lie cell by cell or in Sobol's order, keep the choice spread.
        chosen = np.searchsorted(np.cumsum(chance), self.rng.random() + np.arange(count)).clip(max=len(rows) - 1)
        return rows.take(chosen, rows.shares[chosen] / chance[chosen])

    def _shifted(self, count: int) -> Array:
        while len(self._unit) < count:
            self._unit = np.concatenate([self._unit, self._sobol.random(len(self._unit))])
        unit = self._unit[:count] + self.rng.random(self._unit.shape[1])
        return unit - np.floor(unit)

    def _draw_to_edges(self, frame: Frame, unit: Array) -> None:
        unit[:] = self.rng.random(unit.shape)
        for index, axis in enumerate(frame.problem.axes):
            column = unit[:, index]
            if index == frame.problem.time and frame.box[index][0] == axis.low:
                column **= 3
            elif not axis.periodic or any(corner.axis == index for corner in frame.corners):
                column[:] = column**2 / (column**2 + (1 - column) ** 2)


def row_counts(terms: list[Term], points: int) -> list[int]:
    """Share out the points: the equations split them, and each other term gets as dense a cover of its place."""
    equations = sum(term.kind == "equation" for term in terms)
    most = points / max(4, len(terms) - equations)

    def count(term: Term) -> int:
        if term.kind == "equation":
            return max(_FEWEST_ON_A_PLACE, points // equations)
        if term.kind == "data":
            return max(points, _READINGS_AT_ONCE)
        dimension = term.place.dimension - (term.kind == "handover")
        cover = 4 * points ** (dimension / terms[0].place.dimension)
        return int(max(_FEWEST_ON_A_PLACE, min(most, cover))) if dimension else 1

    return [count(term) for term in terms]
