"""Short pulses, small sources and thin bands in the given parts of an equation or a condition, however written."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
import sympy

from solvers.problem.algebra.calculus import partial
from solvers.problem.algebra.excursions import Excursions, excursions
from solvers.problem.algebra.intervals import bounds
from solvers.problem.algebra.nodes import exp
from solvers.problem.algebra.symbols import axis_symbol, inferred_symbol, jets_in, switch_symbol
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.shapes.protocol import Mask
from solvers.problem.operator import patch_of
from solvers.problem.problem import Array, Constraint, Problem


@dataclass(frozen=True)
class Features:
    """Boxes that hold what even sampling would miss. Those of different parts of an expression may overlap."""

    low: Array
    high: Array
    """[boxes, axes], in the problem's coordinates."""
    unit_low: Array
    unit_high: Array
    """The same boxes in the unit cube that the place's `locate` maps."""
    masses: Array
    """Each box's share of all that would be missed; they add up to 1."""
    heights: Array
    """How far each goes beyond what is usual, as a share of the farthest in its part."""
    lost: Array | None = None
    """A point of a feature so thin and so long that most points in its boxes miss it: a slanted hairline, say."""

    def __len__(self) -> int:
        return len(self.low)


def features_of(problem: Problem, constraint: Constraint, constants: Sequence[float] | None = None) -> Features:
    """Inferred constants have these values, or else their guesses. The result is cached."""
    levels = tuple(switch.level for switch in problem.switches)
    constants = [each.guess for each in problem.inferred] if constants is None else constants
    known = tuple((inferred_symbol(index), float(value)) for index, value in enumerate(constants))
    return features_in(constraint.residual, patch_of(constraint), levels, known)


@lru_cache(maxsize=256)
def features_in(
    expression: sympy.Expr,
    patch: Patch,
    levels: tuple[sympy.Expr, ...] = (),
    known: tuple[tuple[sympy.Symbol, float], ...] = (),
) -> Features:
    """As `features_of`, for any finished expression. `levels` are those of the problem's switches."""
    dimensions = len(patch.domain.axes)
    parts = [*_given_parts(expression), *(partial(expression, symbol) for symbol in jets_in(expression))]
    parts = [part.as_coeff_Mul()[1] for part in parts] + list(_gaps(expression, patch, levels))
    found = [
        _excursions(part, patch, levels, tuple(pair for pair in known if part.has(pair[0])))
        for part in dict.fromkeys(parts)
    ]
    found = list({each.low.tobytes() + each.high.tobytes(): each for each in found if len(each.low)}.values())
    if not found:
        nothing = np.empty((0, dimensions))
        return Features(nothing, nothing, nothing, nothing, np.empty(0), np.empty(0))
    masses = [each.heights * (each.high - each.low).prod(axis=1) for each in found]
    # A box in which no sample met the feature holds its share all the same.
    masses = [mass + (mass.mean() or 1) / 4 for mass in masses]
    unit_low, unit_high = np.concatenate([each.low for each in found]), np.concatenate([each.high for each in found])
    owners, low, high = patch.enclose(unit_low, unit_high)
    starts = np.searchsorted(owners, np.arange(len(unit_low)))
    return Features(
        np.minimum.reduceat(low, starts),
        np.maximum.reduceat(high, starts),
        unit_low,
        unit_high,
        np.concatenate([mass / mass.sum() for mass in masses]) / len(found),
        np.concatenate([each.heights / (each.heights.max() or 1) for each in found]),
        next((patch.mapped(each.lost[None])[0][0] for each in found if each.lost is not None), None),
    )


@dataclass(frozen=True)
class _OnPatch:
    expression: sympy.Expr
    patch: Patch
    levels: tuple[sympy.Expr, ...]
    given: dict[sympy.Symbol, float]

    def bounds(self, low: Array, high: Array) -> tuple[Array, Array]:
        owners, *corners = self.patch.enclose(low, high)
        least, greatest = bounds(self.expression, corners[0], corners[1], self.given, self.levels)
        starts = np.searchsorted(owners, np.arange(len(low)))
        return np.minimum.reduceat(least, starts), np.maximum.reduceat(greatest, starts)

    def counts(self, points: Array) -> Mask:
        return self.patch.mapped(points)[2]


@lru_cache(maxsize=1024)
def _excursions(
    part: sympy.Expr, patch: Patch, levels: tuple[sympy.Expr, ...], known: tuple[tuple[sympy.Symbol, float], ...]
) -> Excursions:
    dimensions = len(patch.domain.axes)
    symbols = part.free_symbols.union(*(level.free_symbols for _, level in _switches(part, levels)))
    axes = patch.moving(axis for axis in range(dimensions) if axis_symbol(axis) in symbols)
    if not axes:
        return Excursions(np.empty((0, dimensions)), np.empty((0, dimensions)), np.empty(0))
    others = (symbol for symbol in symbols if not symbol.name.startswith(("axis", "switch")))
    trial = {symbol: 0.2 + 0.6 * zlib.crc32(symbol.name.encode()) / 2**32 for symbol in others}
    return excursions(_OnPatch(part, patch, levels, trial | dict(known)), dimensions, axes)


def _switches(expression: sympy.Expr, levels: Sequence[sympy.Expr]) -> list[tuple[sympy.Symbol, sympy.Expr]]:
    symbols = expression.free_symbols
    return [(switch_symbol(index), level) for index, level in enumerate(levels) if switch_symbol(index) in symbols]


def _given_parts(node: sympy.Basic) -> Iterator[sympy.Expr]:
    """The largest parts without an unknown."""
    if not (jets := jets_in(node)):
        if isinstance(node, sympy.Expr):
            yield node
    elif isinstance(node, sympy.Piecewise):
        # With trial values for the unknowns in its branches.
        yield node
    elif node.is_Add or node.is_Mul:
        given, rest = node.as_independent(*jets, as_Add=node.is_Add)
        yield given
        for argument in node.func.make_args(rest):
            yield from _given_parts(argument)
    else:
        if isinstance(node, exp):
            yield exp(node.args[0].as_independent(*jets, as_Add=True)[0])
        for argument in node.args:
            yield from _given_parts(argument)


def _gaps(expression: sympy.Expr, patch: Patch, levels: Sequence[sympy.Expr]) -> Iterator[sympy.Expr]:
    """What tells the layer between two switches from its surroundings, whatever the values in it."""
    points = patch.probe[0]
    sides = {symbol: bounds(level, points, points)[0] > 0 for symbol, level in _switches(expression, levels)}
    for first, second in combinations(sides, 2):
        if not 0.02 < np.mean(sides[first] == sides[second]) < 0.98:
            yield (first - second) ** 2
