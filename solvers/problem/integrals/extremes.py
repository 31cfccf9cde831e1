"""The greatest values of many functions on the unit cube at once, by sampling ever closer round the best points."""

import numpy as np

from solvers.problem.geometry.domain import spread
from solvers.problem.integrals.cubature import Accuracy, Indices, Integrand, Rule
from solvers.problem.problem import Array

_MOST_SAMPLES, _FEWEST_SAMPLES = 8192, 64
_MOST_ROUNDS, _ROUNDS_FOR_ALL = 60, 6
_SHRINKING, _CLOSEST = (0.4, 0.9), 1e-8


def greatest(function: Integrand, count: int, hints: Array, accuracy: Accuracy, sign: float = 1.0) -> Rule:
    """One node for each function, or with a sign of -1 its least value. `hints` are points worth a look."""
    dimensions, everyone = hints.shape[1], np.arange(count)

    def heights(owners: Indices, nodes: Array) -> Array:
        values, density = function.values(np.repeat(owners, nodes.shape[1]), nodes.reshape(-1, dimensions))
        return np.where((density != 0) & ~np.isnan(values), sign * values, -np.inf).reshape(nodes.shape[:2])

    samples = int(np.clip(accuracy.nodes / count / 64, _FEWEST_SAMPLES, min(_MOST_SAMPLES, 256**dimensions)))
    # Some land on the faces, where extremes often are.
    nodes = np.r_[(1.1 * spread(samples, dimensions) - 0.05).clip(0, 1), hints]
    nodes = nodes[np.argsort(nodes[:, 0])]
    # The best point of each slab climbs, since the best sample need not lie on the highest peak.
    slabs = np.array_split(np.arange(len(nodes)), int(np.clip(samples // 32, 2, 16)))
    first = heights(everyone, np.broadcast_to(nodes, (count, *nodes.shape)))
    picks = np.column_stack([slab[first[:, slab].argmax(axis=1)] for slab in slabs])
    best, height = nodes[picks], first[everyone[:, None], picks]
    reach, rng = np.full(picks.shape, 2 * samples ** (-1 / dimensions)), np.random.default_rng(0)
    records = [height.max(axis=1)]
    for done in range(_MOST_ROUNDS):
        if done == _ROUNDS_FOR_ALL:
            leaders = everyone[:, None], np.argsort(-height)[:, : 1 + len(slabs) // 6]
            best, height, reach = best[leaders], height[leaders], reach[leaders]
        if not (going := reach > _CLOSEST).any():
            break
        steps = np.r_[rng.uniform(-1, 1, (4 * dimensions - 3, dimensions)), np.eye(dimensions)]
        steps = np.r_[np.zeros((1, dimensions)), steps, -steps]
        tried = (best[going, None] + reach[going, None, None] * steps).clip(0, 1)
        found = np.c_[height[going], heights(np.nonzero(going)[0], tried[:, 1:])]
        pick = np.arange(len(found)), found.argmax(axis=1)
        best[going], height[going] = tried[pick], found[pick]
        # A climber that is still striding keeps its stride.
        reach[going] *= np.interp(np.abs(steps[pick[1]]).max(axis=1), (0, 1), _SHRINKING)
        records.append(height.max(axis=1))
    values = np.where(np.isneginf(records[-1]), np.nan, sign * records[-1])
    errors = 3 * (sign * values - records[-len(records) // 3])
    return Rule(everyone, best[everyone, height.argmax(axis=1)], np.ones(count), values, errors)
