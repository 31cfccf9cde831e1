"""A score for searches that have no reference."""

from dataclasses import replace

import numpy as np
import torch

from solvers.compute.work import Meter
from solvers.loss.batch import Batch
from solvers.loss.sampling import Sampler
from solvers.loss.scaling import Balance
from solvers.loss.survey import survey
from solvers.loss.terms import Rows, row_counts, terms_of
from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.problem.algebra.symbols import switch_symbol
from solvers.problem.integrals.evaluator import Evaluator, computed
from solvers.problem.problem import Array

_POINTS = 8192
_SEED = 20_270


def residual_score(model: Model) -> float:
    """The mean absolute residual of every term on fresh points; lower is better.

    Points and weights come from the problem alone, so no setting of a trial can lower it but by solving better.
    """
    problem, total, before = model.problem, 0.0, None
    sampler = Sampler(len(problem.axes), np.random.default_rng(_SEED))
    whole, _ = survey(problem, problem.box, sampler, None)
    balance = Balance(whole, tuple(constant.guess for constant in problem.inferred))
    for count, piece in enumerate(model.pieces, 1):
        frame = replace(piece.frame if isinstance(piece, Piece) else whole, built_in=())
        terms = terms_of(frame)
        counts = row_counts(terms, max(1024, _POINTS // len(model.pieces)))
        rows = [term.draw(sampler, n, before) for term, n in zip(terms, counts, strict=True)]
        weighted = [balance(each) for each in rows if len(each)]
        if isinstance(piece, Piece):
            batch = Batch(piece.frame, piece.network, weighted, torch.float64, piece.weights.device, Meter())
            residuals = batch.by_term(batch.residuals(piece.weights))
        else:
            # The cells' own sum has the jumps between them, interfaces included, which no single point shows.
            weighted = [(each, weights) for each, weights in weighted if each.term.one_sided]
            residuals = [weights * _residuals(model, each) for each, weights in weighted]
            total += piece.accuracy.residual
        for (each, _), values in zip(weighted, residuals, strict=True):
            share = 1 if each.term.handed_over else frame.share_of(each.term.place)
            total += np.abs(values) @ np.sqrt(each.shares) * share
        before = Model(model.pieces[:count]).field
    return float(np.nan_to_num(total + 1 - model.coverage, nan=np.inf, posinf=np.inf))


def _residuals(model: Model, rows: Rows) -> Array:
    expression, ((_, sides),) = rows.term.residual.expression, rows.term.sides(rows)
    known = Evaluator(model.problem, model.fields, list(model.inferred.values())).local(expression, rows.sites)
    return computed(expression, known | {switch_symbol(index): side for index, side in enumerate(sides)})
