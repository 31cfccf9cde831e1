"""Windows that go on from a saved model, of this problem or of a neighbour with other constants."""

from dataclasses import replace
from functools import partial

import numpy as np

from solvers.errors import InputError
from solvers.loss.sampling import Sampler
from solvers.loss.survey import survey
from solvers.model.constants import with_constants
from solvers.model.frame import Frame
from solvers.model.local import LocalModel
from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.problem.problem import Array, Problem
from solvers.training.builder import Start
from solvers.training.imitation import Guess
from solvers.training.trainer import Trainer
from solvers.training.window import Window


def check_start(problem: Problem, model: Model) -> None:
    for what, old, new in [
        ("axes", [axis.name for axis in model.problem.axes], [axis.name for axis in problem.axes]),
        ("unknowns", list(model.problem.unknowns), list(problem.unknowns)),
    ]:
        if old != new:
            cause = f"the model to start from has the {what} {', '.join(old)}, and this problem has {', '.join(new)}"
            raise InputError(cause, key="--from", hint="Start from a model of the same problem, or of a variant of it.")


def resumed(trainer: Trainer, model: Model, marching: bool) -> list[Window]:
    """A network is kept whole where it fits the new problem's frame. Otherwise a new one imitates the model."""
    windows: list[Window] = []
    whole = model.windows == 1 and model.coverage == 1
    for index, piece in enumerate(model.pieces if whole or marching else ()):
        before = windows[-1] if windows else None
        start = _kept(trainer, model, index, before) or _imitated(trainer, model, _span(trainer, piece), before)
        windows.append(trainer.window(start, before, held_steps=0, near=True))
    return windows or [trainer.window(_imitated(trainer, model, None, None), near=True, held_steps=0)]


def _stretched(values: Array, old: Problem, new: Problem) -> Array:
    """From one problem's box to the same place in the other's. Ends stay ends exactly."""
    if old.box == new.box:
        return values
    return np.column_stack([np.interp(*each) for each in zip(values.T, old.box, new.box, strict=True)])


def _span(trainer: Trainer, piece: LocalModel) -> tuple[float, float] | None:
    if (time := trainer.problem.time) is None:
        return None
    start, stop = _stretched(np.transpose(piece.box), piece.problem, trainer.problem)[:, time].tolist()
    return start, stop


def imitation_of(problem: Problem, model: Model | None) -> tuple[Guess | None, tuple[float, ...]]:
    """A model's fields on another problem's box, and its constants where that problem infers them too."""
    if model is None:
        return None, tuple(each.guess for each in problem.inferred)
    return lambda points: model.values(_stretched(points, problem, model.problem)).T, tuple(_constants(problem, model))


def _constants(problem: Problem, model: Model) -> list[float]:
    found = [(model.inferred.get(each.name, each.guess), each) for each in problem.inferred]
    return [value if value > 0 or not each.positive else each.guess for value, each in found]


def _imitated(trainer: Trainer, model: Model, span: tuple[float, float] | None, before: Window | None) -> Start:
    guess, constants = imitation_of(trainer.problem, model)
    piece, scale = trainer.start(trainer.recipe.width, span, before, guess)
    weights = with_constants(trainer.problem, piece.weights[: piece.parameters], constants)
    return Start(replace(piece, weights=weights), scale)


def _kept(trainer: Trainer, model: Model, index: int, before: Window | None) -> Start | None:
    piece, problem, span = model.pieces[index], trainer.problem, _span(trainer, model.pieces[index])
    if not isinstance(piece, Piece) or not np.isfinite(piece.weights.cpu().numpy()).all():
        return None
    # The same points for both problems, so that the frame changes only as far as the statement has.
    sampler = partial(Sampler, len(problem.axes))
    box = tuple(span if span and axis == problem.time else ends for axis, ends in enumerate(problem.box))
    new, waves = trainer.builder.framed(box, sampler(np.random.default_rng(0)), before.so_far if before else None)
    handed = Model(model.pieces[:index]).field if index else None
    old, _ = survey(model.problem, piece.box, sampler(np.random.default_rng(0)), handed)
    ratios, own = np.divide(new.scales, old.scales), piece.frame
    offsets = new.offsets + ratios * np.subtract(own.offsets, old.offsets)
    frame = replace(
        new, offsets=tuple(offsets.tolist()), scales=tuple((ratios * own.scales).tolist()), harmonics=own.harmonics
    )
    if _layout(frame) != _layout(own):
        return None
    weights = with_constants(problem, piece.weights[: piece.parameters], _constants(trainer.problem, model))
    kept = Piece(frame, piece.network, weights.to(trainer.builder.device))
    return Start(kept, trainer.builder.first_layer(frame, waves)[1])


def _layout(frame: Frame) -> tuple[object, ...]:
    """What a network's inputs and outputs mean."""
    faces = [frame.problem.conditions[index].face for index in frame.built_in]
    known = [front.kind for front in frame.fronts], len(frame.wedges), len(frame.jumps)
    return (
        frame.feature_axes,
        frame.logarithmic,
        frame.outputs,
        frame.problem.lacking,
        frame.built_in,
        [face and face[0] for face in faces],
        known,
    )
