"""A model in ordinary torch operations, which autograd can differentiate and an exporter can follow."""

from collections.abc import Sequence

import torch
from torch import Tensor

from solvers.errors import InputError
from solvers.model.local import LocalModel
from solvers.problem.problem import Axis


class ModelModule(torch.nn.Module):
    """From [..., axes] to [..., unknowns], in the problem's units and the input's precision. It computes in float64."""

    def __init__(self, pieces: Sequence[LocalModel]) -> None:
        super().__init__()
        problem = pieces[0].problem
        self.axes, self.unknowns = [axis.name for axis in problem.axes], list(problem.unknowns)
        self.windows = torch.nn.ModuleList(piece.module() for piece in pieces)
        self._ranges, self._time = problem.axes, problem.time
        self._spans = [piece.box[problem.time or 0] for piece in pieces]

    def forward(self, points: Tensor) -> Tensor:
        if not isinstance(points, Tensor) or points.shape[-1:] != (len(self.axes),):
            raise InputError(f"the points must be a tensor whose last dimension holds {', '.join(self.axes)}")
        columns = list(map(_wrapped, points.double().reshape(-1, len(self.axes)).unbind(1), self._ranges))
        values = self._of_window(0, columns)
        for index, (start, _) in enumerate(self._spans[1:], 1):
            values = torch.where(columns[self._time or 0][:, None] > start, self._of_window(index, columns), values)
        values = values.reshape(*points.shape[:-1], len(self.unknowns))
        return values.to(points.dtype) if points.is_floating_point() else values

    def _of_window(self, index: int, columns: list[Tensor]) -> Tensor:
        """Times beyond it are held at its ends, so that it gives nothing infinite there."""
        held = [each.clamp(*self._spans[index]) if axis == self._time else each for axis, each in enumerate(columns)]
        return self.windows[index](torch.stack(held, 1))


def _wrapped(column: Tensor, axis: Axis) -> Tensor:
    if not axis.periodic:
        return column
    period = axis.high - axis.low
    inside = (column >= axis.low) & (column <= axis.high)
    return torch.where(inside, column, column - period * ((column - axis.low) / period).floor())
