"""The points of a plane outline where two straight edges meet, and what is prescribed on either side of them."""

import numpy as np
from numpy.typing import NDArray

from solvers.problem.algebra.symbols import jets_in
from solvers.problem.geometry.domain import Domain, domain_of
from solvers.problem.geometry.region import parts_of
from solvers.problem.geometry.shapes.protocol import Flat, Mask
from solvers.problem.operator import patch_of
from solvers.problem.problem import Array, Constraint, Problem

Plane = NDArray[np.complex128]
"""Points or directions, as x + iy."""
_MOST_EDGES = 600
# As shares of the domain's size. A tip lies just outside, so that derivatives are finite on the whole outline.
NEAR, _TIP_OUTSIDE = 1e-4, 1e-12


class Vertices:
    """At each, the domain fills an angle that runs anticlockwise from edge 0 to edge 1."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._domain = problem, domain_of(problem)
        self._size = float(self._domain.length[list(problem.space)].min())
        tips, firsts, angles = _meetings(problem, self._domain, NEAR * self._size)
        distinct = np.unique(np.round(tips / self._size, 6), return_index=True)[1]
        self._tips, self._firsts, self.angles = tips[distinct], firsts[distinct], angles[distinct]

    def along(self, edge: int, distance: float = NEAR) -> Array:
        """Points on one edge, a share of the domain's size from each tip."""
        return _points(self._domain, self._tips + distance * self._size * self._direction(edge))

    def held(self, unknown: int, edge: int) -> list[tuple[Constraint, Mask]]:
        """The conditions on the unknown's value alone, each with the vertices at which it covers this edge."""
        points = self.along(edge)
        normals = np.zeros_like(points)
        normal = self._direction(edge) * (1j if edge else -1j)
        normals[:, self._domain.space] = np.column_stack([normal.real, normal.imag])
        return [
            (condition, patch_of(condition).covers(points, normals))
            for condition in self._problem.conditions
            if all(jet.unknown == unknown and not any(jet.orders) for jet in jets_in(condition.residual).values())
        ]

    def cut(self, index: int) -> tuple[float, float, float, float]:
        """x and y of both ends of a segment that leaves the domain at a tip, and stops well short of coming back in."""
        tip, outwards = self._tips[index], -self._size * self._direction(0.5)[index]
        distances = np.geomspace(NEAR, 1, 512)
        clear = distances[self._domain.inside(_points(self._domain, tip + distances * outwards))].min(initial=1)
        start, end = complex(tip + _TIP_OUTSIDE * outwards), complex(tip + clear / 2 * outwards)
        return start.real, start.imag, end.real, end.imag

    def _direction(self, share: float) -> Plane:
        return self._firsts * np.exp(1j * share * self.angles)


def _meetings(problem: Problem, domain: Domain, near: float) -> tuple[Plane, Plane, Array]:
    """The points, the direction of edge 0 and the angle. A point comes once for each pair of edges."""
    covering = filter(None, (patch_of(condition).within for condition in problem.conditions))
    shapes = dict.fromkeys([domain.box, *parts_of(domain.region), *covering])
    flats = [piece for shape in shapes for piece in shape.pieces() if isinstance(piece, Flat)][:_MOST_EDGES]
    starts = np.array([complex(*flat.corner) for flat in flats])
    # A box without thickness still has ends, which cross the wall that it lies in.
    ways = np.array([complex(*flat.edges[0]) or 1j * near * complex(*flat.normal) for flat in flats])
    turns = ways[:, None] / ways
    with np.errstate(all="ignore"):
        shares = ((starts - starts[:, None]) / ways).imag / turns.imag
    meets = (np.abs(shares - 0.5) < 0.5 + 1e-9) & (np.abs(turns.imag) > 1e-6 * np.abs(turns))
    one, other = np.nonzero(np.triu(meets & meets.T))
    tips = starts[one] + shares[one, other] * ways[one]

    rays = np.sort(np.angle([ways[one], ways[other], -ways[one], -ways[other]]), axis=0)
    sectors = (np.roll(rays, -1, axis=0) - rays) % (2 * np.pi)
    middles = tips + near * np.exp(1j * (rays + sectors / 2))
    inside = domain.inside(_points(domain, middles.ravel())).reshape(middles.shape)
    enters = inside & ~np.roll(inside, 1, axis=0)
    once = enters.sum(0) == 1
    return tips[once], np.exp(1j * (rays * enters).sum(0))[once], (sectors * inside).sum(0)[once]


def _points(domain: Domain, places: Plane) -> Array:
    """Places in the plane, in the middle of any other axes."""
    points = np.tile(domain.low + domain.length / 2, (len(places), 1))
    points[:, domain.space] = np.column_stack([places.real, places.imag])
    return points
