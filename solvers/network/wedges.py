"""Features for the points of a plane outline at which a diffusing field has an infinite gradient.

In a wedge of angle ω the field goes as r^λ, with λ = π/ω, or half that if just one edge prescribes its value.
That is singular at an inward corner, and where a prescribed value ends along a straight wall.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from solvers.network.jets import Jets
from solvers.problem.checks.operator import Operator, patch_of
from solvers.problem.domain import Domain
from solvers.problem.problem import Array, Problem
from solvers.problem.region import parts_of
from solvers.problem.shapes.protocol import Flat, Mask
from solvers.problem.symbols import jets_in

Plane = NDArray[np.complex128]
"""Points or directions, as x + iy."""
_MOST_WEDGES, _MOST_EDGES = 12, 600
_SINGULAR_BELOW = 0.85
# As shares of the domain's size. The tip lies just outside, so that derivatives are finite on the whole outline.
_NEAR, _TIP_OUTSIDE = 1e-4, 1e-12


@dataclass(frozen=True)
class Wedge:
    """The harmonic function Re exp(i phase) ((z - tip) / (z - pole))^exponent, which is cut only from tip to pole."""

    tip_x: float
    tip_y: float
    pole_x: float
    pole_y: float
    exponent: float
    phase: float

    def jets(self, problem: Problem, points: Array, jets: Jets) -> Array:
        x, y = problem.space
        z = points[:, x] + 1j * points[:, y]
        near, far = z - complex(self.tip_x, self.tip_y), z - complex(self.pole_x, self.pole_y)
        power = np.exp(1j * self.phase) * (near / far) ** self.exponent
        out = np.zeros((len(jets), len(points)))
        for row, orders in zip(out, jets.orders, strict=True):
            if (n := orders[x] + orders[y]) == sum(orders):
                leibniz = sum(
                    math.comb(n, k)
                    * _falling(self.exponent, k)
                    * _falling(-self.exponent, n - k)
                    / near**k
                    / far ** (n - k)
                    for k in range(n + 1)
                )
                row[:] = (1j ** orders[y] * power * leibniz).real
        return out


def _falling(start: float, count: int) -> float:
    return math.prod(start - step for step in range(count))


def wedges_of(problem: Problem) -> tuple[Wedge, ...]:
    """The strongest singularities first."""
    if len(problem.space) != 2 or problem.switches:
        return ()
    operator = Operator(problem)
    domain = operator.domain
    size = float(domain.length[list(domain.space)].min())
    tips, firsts, angles = _openings(problem, domain, _NEAR * size)
    lasts, outwards = firsts * np.exp(1j * angles), -firsts * np.exp(0.5j * angles)
    singular = {}
    for unknown in (unknown for unknown in range(len(problem.unknowns)) if _diffuses(operator, unknown)):
        held = _held(problem, domain, unknown, tips + _NEAR * size * firsts, -1j * firsts)
        mixed = held != _held(problem, domain, unknown, tips + _NEAR * size * lasts, 1j * lasts)
        exponents = np.pi / angles / (1 + mixed)
        for i in np.flatnonzero(exponents < _SINGULAR_BELOW):
            phase = exponents[i] * angles[i] / 2 - np.pi / 2 * held[i]
            singular[np.round(tips[i] / size, 6), held[i], mixed[i]] = (exponents[i], i, phase)
    wedges = []
    for exponent, i, phase in sorted(singular.values())[:_MOST_WEDGES]:
        tip = tips[i] + _TIP_OUTSIDE * size * outwards[i]
        pole = tips[i] + _clear_way(domain, tips[i], outwards[i], size) / 2 * outwards[i]
        wedges.append(Wedge(*map(float, (tip.real, tip.imag, pole.real, pole.imag, exponent, phase))))
    return tuple(wedges)


def _diffuses(operator: Operator, unknown: int) -> bool:
    """Whether the highest derivatives in space of some equation are a multiple of this unknown's Laplacian."""
    x, y = operator.problem.space
    for equation in range(len(operator.problem.equations)):
        highest = {
            (entry.jet.unknown, entry.jet.orders[x], entry.jet.orders[y]): entry.coefficient
            for entry in operator.entries
            if entry.equation == equation and entry.jet.orders[x] + entry.jet.orders[y] > 1
        }
        if highest.keys() == {(unknown, 2, 0), (unknown, 0, 2)}:
            one, other = (operator.values(each, operator.points) for each in highest.values())
            return np.allclose(one, other, atol=0, equal_nan=True)
    return False


def _openings(problem: Problem, domain: Domain, near: float) -> tuple[Plane, Plane, Array]:
    """Where two straight edges meet on the outline: the points, and the domain's first direction and angle at each."""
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


def _held(problem: Problem, domain: Domain, unknown: int, places: Plane, normals: Plane) -> Mask:
    """Whether a condition prescribes the unknown's value at each of these places on the outline."""
    points, held = _points(domain, places), np.zeros(len(places), dtype=bool)
    directions = _points(domain, normals) - _points(domain, 0 * normals)
    for condition in problem.conditions:
        if all(jet.unknown == unknown and not any(jet.orders) for jet in jets_in(condition.residual).values()):
            held |= patch_of(condition).covers(points, directions)
    return held


def _clear_way(domain: Domain, tip: complex, direction: complex, most: float) -> float:
    """How far a ray that leaves the domain goes before it comes back in."""
    distances = most * np.geomspace(_NEAR, 1, 512)
    return distances[domain.inside(_points(domain, tip + distances * direction))].min(initial=most)


def _points(domain: Domain, places: Plane) -> Array:
    """Places in the plane, in the middle of any other axes."""
    points = np.tile(domain.low + domain.length / 2, (len(places), 1))
    points[:, domain.space] = np.column_stack([places.real, places.imag])
    return points
