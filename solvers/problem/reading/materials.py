"""A shape's name as a test: the planes and spheres that part it from the rest of the domain, as a tree of choices.

Only what parts two stretches of the domain counts. A chip that touches its heat sink along one edge takes one plane.
"""

from collections.abc import Iterator

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra.functions import ONE, ZERO
from solvers.problem.algebra.nodes import Choice, number
from solvers.problem.algebra.probe import evaluate
from solvers.problem.algebra.symbols import axis_symbol
from solvers.problem.geometry.domain import Domain
from solvers.problem.geometry.places import Patch, whole_boundary
from solvers.problem.geometry.shapes.protocol import Mask, Shape
from solvers.problem.problem import Array
from solvers.problem.reading.switches import MAX_SWITCHES


def shape_test(name: str, shape: Shape, domain: Domain) -> sympy.Expr:
    outlines = [Patch(domain, pieces=(piece,)).probe for piece in shape.pieces() if piece.measure]
    step = 100 * domain.hair
    beside = [points + side * step * normals for points, normals in outlines for side in (-1, 1)]
    edge, outward = whole_boundary(domain, {}).probe
    points = np.vstack([Patch(domain).probe[0], edge - step * outward, *beside])
    points = points[domain.inside(points)]
    inside = shape.inside(points[:, domain.space])

    def parts_two(at: Array, normals: Array) -> Mask:
        return domain.inside(at - step * normals) & domain.inside(at + step * normals)

    # Faces that part two materials come first, so that the others are used only where they are needed.
    inner = [(at[keep], normals[keep]) for at, normals in outlines if (keep := parts_two(at, normals)).any()]
    levels = dict.fromkeys(level for at, normals in inner for level in _levels(at, normals, domain))
    if len(levels) > MAX_SWITCHES:
        hint = (
            "Describe it by a box, a ball or a polygon with fewer sides, or by a formula: where(x^2 + y^2 < 1, a, b)."
        )
        raise InputError(f"as a test, {name} may meet the rest of the domain in {MAX_SWITCHES} flat faces", hint=hint)
    outer = (level for piece in shape.pieces() if piece.measure for level in _levels(*_all_of(piece, domain), domain))
    belongs = shape.inside((edge - step * outward)[:, domain.space])
    return _Tree(points, inside, list(levels), outer, (edge, belongs)).grow(np.ones(len(points), dtype=bool), name)


def _all_of(piece: object, domain: Domain) -> tuple[Array, Array]:
    whole = Domain(domain.axes, domain.space)
    return Patch(whole, pieces=(piece,)).probe  # type: ignore[arg-type]


def _levels(points: Array, normals: Array, domain: Domain) -> Iterator[sympy.Expr]:
    """The sphere that the points lie on, or else their planes."""
    points, normals = points[:, domain.space], normals[:, domain.space]
    axes = list(map(axis_symbol, domain.space))
    _, first = np.unique(
        np.column_stack([normals.round(7), np.round(np.sum(points * normals, 1) / domain.hair / 10)]),
        axis=0,
        return_index=True,
    )
    if len(first) > MAX_SWITCHES:
        turned, moved = normals - normals.mean(axis=0), points - points.mean(axis=0)
        radius = np.sum(turned * moved) / max(np.sum(turned**2), 1e-300)
        centres = points - radius * normals
        if np.ptp(centres, axis=0).max() < domain.hair:
            yield _rounded(radius**2) - sum(
                (x - _rounded(c)) ** 2 for x, c in zip(axes, centres.mean(axis=0), strict=True)
            )
            return
    for point, normal in zip(points[first], normals[first], strict=True):
        normal = np.round(normal / normal[np.argmax(np.abs(normal))], 14)
        yield sympy.Add(*(number(n) * x for n, x in zip(normal, axes, strict=True))) - _rounded(point @ normal)


def _rounded(value: float) -> sympy.Expr:
    return number(float(f"{value:.15g}"))


class _Tree:
    def __init__(
        self,
        points: Array,
        inside: Mask,
        levels: list[sympy.Expr],
        spare: Iterator[sympy.Expr],
        edge: tuple[Array, Mask],
    ) -> None:
        self._points, self._inside, self._spare, self._edge = points, inside, spare, edge
        self._signs = {level: evaluate(level, points) > 0 for level in levels}

    def grow(self, cell: Mask, name: str) -> sympy.Expr:
        inside = self._inside[cell]
        if inside.all() or not inside.any():
            return ONE if inside.any() else ZERO
        while not (cutting := [level for level, signs in self._signs.items() if 0 < signs[cell].sum() < len(inside)]):
            if (level := next(self._spare, None)) is None or len(self._signs) > 4 * MAX_SWITCHES:
                raise InputError(f"{name} cannot serve as a test here", hint="Write the test out, like x < 0.5.")
            self._signs[level] = evaluate(level, self._points) > 0
        level = min(cutting, key=lambda level: self._mixing(cell & self._signs[level], cell & ~self._signs[level]))
        above, below = self.grow(cell & self._signs[level], name), self.grow(cell & ~self._signs[level], name)
        # A level of exactly 0 takes the second branch, which should be right for a boundary that lies there.
        on_it = self._edge[1][evaluate(level, self._edge[0]) == 0]
        richer_above = self._inside[cell & self._signs[level]].mean() > self._inside[cell & ~self._signs[level]].mean()
        ties_inside = not len(on_it) or on_it.mean() >= 0.5
        return Choice(-level, below, above) if richer_above == ties_inside else Choice(level, above, below)

    def _mixing(self, *cells: Mask) -> float:
        return sum(cell.sum() * self._inside[cell].var() for cell in cells)
