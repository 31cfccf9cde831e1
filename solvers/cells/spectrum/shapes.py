"""From eigenvectors to modes: orthogonal where they coincide, normalised, and with their errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy
import torch
from torch import Tensor

from solvers.cells.accuracy import Accuracy, accuracy_of
from solvers.cells.model import CellModel
from solvers.cells.outcome import Outcome, measured
from solvers.cells.patchwork import Patchwork
from solvers.cells.spectrum.search import Found
from solvers.model.model import Mode
from solvers.problem.algebra.symbols import jet_symbol, nonlocal_symbol
from solvers.problem.integrals import cubature
from solvers.problem.integrals.evaluator import Evaluator
from solvers.problem.integrals.sites import Sites
from solvers.problem.nonlocals import Aggregate
from solvers.problem.pencil import Pencil
from solvers.problem.problem import Array

_APART, _ROUNDING, _INDEPENDENT = 3.0, 1e-13, 0.3
_FAINT, _NEAR_ZERO = 1e-2, 1e-2
_NODES = 1 << 17


@dataclass(frozen=True)
class Shape:
    value: complex
    error: float
    """Of μ."""
    outcome: Outcome
    accuracy: Accuracy
    scales: Array
    relative: float
    """The worst relative error of its eigenvalue and its fields."""
    crowding: float
    """How many times larger than the iteration's residual the error is that it leaves."""


def shapes_of(found: Found, scales: Array, paired: bool) -> list[Shape]:
    pairs, check, solver = found.pairs, found.check, found.inverse.solver
    window, distances = solver.linear.window, np.abs(pairs.values - found.inverse.shift)
    others = np.resize(check.values, len(pairs.values))
    changes = np.abs(pairs.values.real - others.real) + _ROUNDING * np.abs(pairs.values).max()
    doubts = changes + np.abs(pairs.values.imag) + pairs.residuals * distances
    shapes, twins = [], _twins(pairs.values.real, np.minimum(doubts, 1e-3 * distances), paired)
    for index, weights in _orthogonal(found, twins, paired):
        # Any mix of modes that coincide is one too, so only what lies outside all of them is an error.
        near = torch.stack([check.vectors[each] for each in np.flatnonzero(twins[index]) % len(check.vectors)])
        duals = torch.stack([found.inverse.dual(each) for each in near]).flatten(1)
        mix = torch.linalg.pinv(duals @ near.flatten(1).T) @ (duals @ weights.flatten())
        errors, value = torch.tensordot(mix, near, 1) - weights, complex(pairs.values[index])
        residuals = window.residuals(weights, None, [value.real])
        outcome = measured(solver, residuals, weights, errors, weights.new_zeros(len(weights), 0, *weights.shape[1:]))
        accuracy = accuracy_of(outcome, window.laws, window.basis, solver.linear.scales)
        crowding = distances[index] / np.abs(pairs.values - value)[~twins[index]].min(initial=distances[index])
        sizes = np.sqrt(outcome.volumes @ (outcome.means**2 + outcome.variances) / outcome.volumes.sum())
        sizes = np.maximum(sizes, _FAINT * scales * (sizes / scales).max())
        accuracy = replace(accuracy, errors=accuracy.errors + pairs.residuals[index] * crowding * sizes)
        of_fields = float((accuracy.errors / sizes).max())
        # The two sizes of network may agree on an eigenvalue by chance, and then their fields still differ.
        error = max(1, 2 * accuracy.gain) * changes[index] + (pairs.residuals[index] + of_fields**2) * distances[index]
        error += min(abs(value.imag), error)
        of_value = error / max(abs(value), _NEAR_ZERO * distances[index])
        shapes.append(Shape(value, float(error), outcome, accuracy, sizes, float(max(of_fields, of_value)), crowding))
    return shapes


def modes_of(pencil: Pencil, shapes: Sequence[Shape], cells: Patchwork, exactly: bool) -> tuple[Mode, ...]:
    """Each with an integral of 1 over the squares of its moving fields; `exactly` also where outlines cut the cells."""
    problem, modes, moving = pencil.stated, [], pencil.moving
    volume = np.prod([high - low for low, high in problem.box])
    for shape in shapes:
        outcome, accuracy, solution = (
            shape.outcome,
            shape.accuracy,
            replace(cells, parts=shape.outcome.parts, weights=shape.outcome.weights),
        )
        square, doubt = volume * outcome.volumes @ (outcome.means**2 + outcome.variances)[:, moving].sum(axis=1), 0.0
        if exactly:
            square, doubt = _integral_of_squares(solution, moving, shape.relative)
        factor = _sign(solution, moving) / square**0.5
        errors = np.hypot(accuracy.errors, doubt / 2 * shape.scales)
        accuracy = replace(accuracy, spreads=accuracy.spreads * abs(factor), errors=errors * abs(factor))
        value, error, imaginary = _constant(shape, pencil.power)
        solution, scales = replace(solution, weights=outcome.weights * factor), shape.scales * abs(factor)
        piece = CellModel(solution, problem.box, (value,), outcome.errors * factor, outcome.slopes, accuracy, scales)
        modes.append(Mode(piece, error, imaginary, max(shape.relative, doubt / 2)))
    return tuple(modes)


def _twins(values: Array, doubts: Array, paired: bool) -> np.ndarray:
    """[pairs, pairs]: which eigenvalues cannot be told apart. A rough spare must not blur its better neighbour."""
    apart = np.abs(np.diff(values)) > _APART * np.minimum(doubts[1:] + doubts[:-1], 4 * doubts[:-1])
    apart[::2] &= not paired
    groups = np.cumsum(np.r_[0, apart])
    return groups[:, None] == groups


def _orthogonal(found: Found, twins: np.ndarray, paired: bool) -> Iterator[tuple[int, Tensor]]:
    def without(vector: Tensor, others: Sequence[Tensor]) -> tuple[Tensor, float]:
        for other in others:
            vector = vector - (found.inverse.dual(other) * vector).sum() * other
        size = float((found.inverse.dual(vector) * vector).sum().sqrt())
        return vector / size, size

    done: dict[int, Tensor] = {}
    kept: dict[int, list[Tensor]] = {}
    for index in found.wanted:
        vector = without(found.pairs.vectors[index], [each for at, each in done.items() if twins[index, at]])[0]
        done[index], size = vector, 1.0
        if paired:
            vector, size = without(vector, [each for at, both in kept.items() if twins[index, at] for each in both])
            kept[index] = [vector, torch.stack([-vector[:, 1::2], vector[:, ::2]], 2).flatten(1, 2)] * (
                size > _INDEPENDENT
            )
        if size > _INDEPENDENT:
            yield index, vector


def _sign(solution: Patchwork, moving: list[int]) -> float:
    """That of its largest value. Of two equal peaks the first counts, so that every run gives the same sign."""
    points = (solution.parts.centre[:, None] + solution.parts.half[:, None] * solution.basis.points).reshape(
        -1, solution.basis.axes
    )
    values = (solution.weights[:, moving] @ solution.basis.values).transpose(0, 1).flatten(1).cpu().numpy()
    values = values * (solution.outlines.labels(points) >= 0)
    fields, places = np.nonzero(np.abs(values) > 0.98 * np.abs(values).max())
    first = np.lexsort([points[places] @ 0.3 ** np.arange(points.shape[1]), fields])[0]
    return float(np.sign(values[fields[first], places[first]]))


def _integral_of_squares(solution: Patchwork, moving: list[int], tolerance: float) -> tuple[float, float]:
    """With its relative error."""
    problem, value = solution.outlines.problem, (0,) * solution.basis.axes
    squares = sympy.Add(*(jet_symbol(unknown, value) ** 2 for unknown in moving))
    problem = replace(problem, nonlocals=(Aggregate("", squares, "integral", problem.interior, problem.space),))

    def fields(points: Array, jets: Sequence) -> list[Array]:
        return list(solution.at(points, [value])[[jet.unknown for jet in jets], 0].cpu().numpy())

    evaluator, origin = (
        Evaluator(problem, fields, [0.0], cubature.Accuracy(tolerance, _NODES, 4)),
        np.zeros((1, len(value))),
    )
    integral = evaluator.expand(nonlocal_symbol(0, ()), Sites(origin, origin))
    return float(integral.values[0]), float(integral.rule.errors[0] / integral.values[0])


def _constant(shape: Shape, power: float) -> tuple[float, float, float]:
    """The user's constant, its error, and its imaginary part where that is more than the error explains."""
    value = shape.value if abs(shape.value.imag) > _APART * shape.error else complex(shape.value.real)
    if power == 1:
        return value.real, shape.error, abs(value.imag)
    if abs(value) <= _APART * shape.error and power > 0:
        return 0.0, (_APART * shape.error) ** (1 / power), 0.0
    odd = power % 2 == 1 and not value.imag
    root = complex(np.sign(value.real) * abs(value) ** (1 / power)) if odd else value ** (1 / power)
    return root.real, abs(root / power / value) * shape.error, abs(root.imag)
