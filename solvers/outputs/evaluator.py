"""Expressions on a trained model. On cells, integrals and the search for extremes follow the cells."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import sympy

from solvers.cells.model import CellModel, cells_of
from solvers.model.model import Model
from solvers.outputs.tiled_rule import integrate_tiles, nodes_a_tile
from solvers.outputs.tiles import tiles_of
from solvers.problem.algebra.symbols import jets_in
from solvers.problem.features import features_in
from solvers.problem.integrals.cubature import Accuracy, Rule
from solvers.problem.integrals.evaluator import Evaluator, Expansion
from solvers.problem.integrals.integrands import OverPlace
from solvers.problem.integrals.sites import Sites
from solvers.problem.problem import Array

_REMEMBERED = 8
_INNER_SHARE, _FEWEST_NODES = 8, 1 << 11
_MOST_HINTS = 2048


def evaluator_of(model: Model, accuracy: Accuracy) -> "ModelEvaluator":
    return ModelEvaluator(model.problem, model.fields, list(model.inferred.values()), accuracy, cells_of(model))


@dataclass(frozen=True)
class ModelEvaluator(Evaluator):
    cells: CellModel | None = None
    _last: dict[object, Expansion] = field(default_factory=dict, init=False, compare=False)

    def expand(self, symbol: sympy.Symbol, sites: Sites) -> Expansion:
        """An output's value, its error and the outputs that use it all ask for the same sums."""
        key = symbol, *((name, values.tobytes()) for name, values in sites.known.items())
        if key not in self._last:
            if len(self._last) == _REMEMBERED:
                del self._last[next(iter(self._last))]
            self._last[key] = super().expand(symbol, sites)
        return self._last[key]

    @cached_property
    def inner(self) -> Evaluator:
        """What stands inside an integral or an extreme is asked for many times over."""
        nodes = max(_FEWEST_NODES, self.accuracy.nodes // _INNER_SHARE)
        return replace(self, accuracy=self.accuracy._replace(nodes=nodes))

    def integral(self, function: OverPlace, count: int, mean: bool) -> Rule:
        patch, dimensions = function.patch, len(function.axes)
        followed = dimensions and (jets_in(function.operand) or set(function.over) & set(patch.domain.space))
        # The cells know nothing of what is small in the output alone.
        if self.cells is None or not followed or len(patch.slivers) or len(features_in(function.operand, patch)):
            return super().integral(function, count, mean)
        solution, most = self.cells.solution, self.accuracy.nodes // nodes_a_tile(3, dimensions)
        tiles = tiles_of(function, count, solution.parts.tree, most)
        return integrate_tiles(function, tiles, count, solution.basis.degree, self.accuracy, mean)

    def hints(self, function: OverPlace, count: int) -> Array:
        """A narrow peak lies where the cells are small."""
        known, domain = super().hints(function, count), function.patch.domain
        if self.cells is None or not jets_in(function.operand):
            return known
        parts, most = self.cells.solution.parts, min(_MOST_HINTS, self.accuracy.nodes // count // 64)
        if function.patch.pieces is None:
            smallest = parts.centre[np.argsort(parts.half[:, function.axes].prod(axis=1))]
            found = ((smallest - domain.low) / domain.length)[:, function.axes]
        elif count == 1:
            tiles = tiles_of(function, 1, parts.tree, 4 * most)
            found = ((tiles.low + tiles.high) / 2)[np.argsort((tiles.high - tiles.low).prod(axis=1))]
        else:
            return known
        return np.r_[known, found[np.sort(np.unique(found, axis=0, return_index=True)[1])[:most]]]
