"""A score for searches that have no reference."""

from dataclasses import replace

import numpy as np
import torch

from solvers.compute.work import Meter
from solvers.loss.batch import Batch
from solvers.loss.sampling import Sampler
from solvers.loss.scaling import Balance
from solvers.loss.survey import survey
from solvers.loss.terms import row_counts, terms_of
from solvers.model.model import Model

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
        terms = terms_of(replace(piece.frame, built_in=()))
        counts = row_counts(terms, max(1024, _POINTS // len(model.pieces)))
        rows = [term.draw(sampler, n, before) for term, n in zip(terms, counts, strict=True)]
        weighted = [balance(each) for each in rows if len(each)]
        batch = Batch(piece.frame, piece.network, weighted, torch.float64, piece.weights.device, Meter())
        for each, values in zip(batch.rows, batch.by_term(batch.residuals(piece.weights)), strict=True):
            share = 1 if each.term.handed_over else piece.frame.share_of(each.term.place)
            total += np.abs(values) @ np.sqrt(each.shares) * share
        before = Model(model.pieces[:count]).field
    return float(np.nan_to_num(total + 1 - model.coverage, nan=np.inf, posinf=np.inf))
