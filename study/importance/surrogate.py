"""A Gaussian process of the objective, built for ANOVA.

Each knob has a kernel k of zero mean over its range, and the objective has the covariance

    sum(main * k) + joint * product(1 + mixing * k) + noise

with a length, a `main` and a `mixing` for every knob. It can so learn that a knob is idle, acts alone or acts only with
others, which takes far fewer trials than one kernel over all knobs. An absent knob has k = 0: it changes nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, cholesky
from scipy.optimize import minimize

from study.importance.knobs import Array, Knob, Levels, Space
from study.importance.outcomes import Outcomes

TUNING_TRIALS = 400
PRIOR_TERMS = 128
LEVEL_VARIANCE = 4.0
LEAST_NOISE = 3e-3
"""Keeps the fine detail of a crowd of nearly equal trials from deciding the setting for the whole space."""


@dataclass(frozen=True)
class Data:
    """Trials, with the objective scaled to unit variance."""

    knobs: list[Knob]
    levels: Levels
    outcomes: Outcomes

    def part(self, rows: Levels) -> "Data":
        each = self.outcomes
        return Data(
            self.knobs, self.levels[rows], Outcomes(each.values[rows], each.doubts[rows], each.shared[rows][:, rows])
        )


class Kernel:
    """The covariance for one setting: the logs of [lengths, mains, mixings, joint, noise]."""

    def __init__(self, data: Data, setting: Array) -> None:
        self.data = data
        self.lengths, self.mains, self.mixings = np.exp(setting[:-2]).reshape(3, -1)
        self.joint, self.noise = np.exp(setting[-2:])
        self.tables, self.slopes = zip(*map(_tables, data.knobs, self.lengths), strict=True)
        self.product = np.full_like(data.outcomes.shared, self.joint)
        self.signal = np.zeros_like(self.product)
        for table, column, main, mixing in zip(self.tables, data.levels.T, self.mains, self.mixings, strict=True):
            block = _between(table, column)
            self.signal += main * block
            self.product *= 1 + mixing * block
        self.signal += self.product
        # The errors of forecasts depend on the knobs too, so many pruned trials must not outvote a few complete ones.
        doubts = data.outcomes.doubts
        self.gain = 1 + np.outer(doubts, doubts)
        self.errors = (
            self.signal * (self.gain - 1) + data.outcomes.shared + np.diag(self.noise + LEAST_NOISE + doubts**2)
        )
        self.factor = cho_factor(LEVEL_VARIANCE + self.signal + self.errors, lower=True, check_finite=False)

    def solve(self, right: Array) -> Array:
        return cho_solve(self.factor, right, check_finite=False)

    def derivatives(self) -> Iterator[tuple[int, Array]]:
        """The covariance's derivative by each entry of the setting."""
        count = len(self.tables)
        for index, column in enumerate(self.data.levels.T):
            block = _between(self.tables[index], column)
            alone = self.mains[index] * self.gain
            mixed = self.mixings[index] * self.gain * self.product / (1 + self.mixings[index] * block)
            yield index, (alone + mixed) * _between(self.slopes[index], column)
            yield count + index, alone * block
            yield 2 * count + index, mixed * block
        yield 3 * count, self.product * self.gain
        yield 3 * count + 1, self.noise * np.eye(len(self.gain))


def _between(table: Array, levels: Levels) -> Array:
    return table.take(levels, 1).take(levels, 0)


def _tables(knob: Knob, length: float) -> tuple[Array, Array]:
    """A knob's kernel between its levels, and its derivative by log(length). A last row of zeros is for ABSENT."""
    if knob.positions is None:
        kernel, slope = np.eye(len(knob.chances)), np.zeros((len(knob.chances),) * 2)
    else:
        r = np.abs(knob.positions[:, None] - knob.positions) * (3**0.5 / length)  # Matern 3/2
        decay = np.exp(-r)
        kernel, slope = (1 + r) * decay, r * r * decay
    for table in kernel, slope:
        means = table @ knob.chances
        table += means @ knob.chances - means - means[:, None]
    size, growth = kernel.diagonal() @ knob.chances, slope.diagonal() @ knob.chances
    kernel /= size
    return np.pad(kernel, (0, 1)), np.pad((slope - growth * kernel) / size, (0, 1))


@dataclass(frozen=True)
class Draws:
    """The posterior's mean, then draws from it. Each is a sum of one-knob terms and of products of such."""

    level: Array
    alone: list[Array]
    """For each knob, [levels, draws]."""
    factors: list[NDArray[np.floating]]
    """For each knob, [levels, products]."""
    weights: NDArray[np.floating]
    """[products, draws]."""
    noise: float

    def __call__(self, levels: Levels) -> Array:
        """[points, draws]."""
        products = self.factors[0][levels[:, 0]]
        for factor, column in zip(self.factors[1:], levels.T[1:], strict=True):
            products *= factor[column]
        alone = sum(term[column] for term, column in zip(self.alone, levels.T, strict=True))
        return self.level + alone + products @ self.weights


class Surrogate:
    def __init__(self, space: Space, outcomes: Outcomes, random: np.random.Generator) -> None:
        self.random = random
        self.mean, self.scale = outcomes.values.mean(), outcomes.values.std()
        scaled = Outcomes(
            (outcomes.values - self.mean) / self.scale, outcomes.doubts / self.scale, outcomes.shared / self.scale**2
        )
        self.data = Data(space.knobs, space.levels, scaled)
        self.setting, self.uncertainty = _tune(self.data.part(random.permutation(len(space.levels))[:TUNING_TRIALS]))

        inverse = Kernel(self.data, self.setting).solve(np.eye(len(scaled.values)))
        variances = 1 / inverse.diagonal()
        misses = (inverse @ scaled.values * variances) ** 2  # squared, with each trial left out in turn
        self.fit = float(1 - misses.mean())
        # A sampler that homes in crowds one corner, and the setting suits that corner. The lonely trials speak for the
        # rest of the space: where they are missed by more than the model expects, its doubts are widened to match.
        lonely = variances >= np.quantile(variances, 0.8)
        self.widening = max(1.0, float(np.mean(misses[lonely] / variances[lonely]))) ** 0.5

    def draw(self, count: int) -> Draws:
        """Draw a setting, then under it the mean and `count` prior draws corrected to pass through the trials."""
        normal = self.random.standard_normal
        setting = self.setting + self.uncertainty @ normal(len(self.setting))

        def mix(rows: int) -> Array:
            return np.c_[np.zeros(rows), self.widening * normal((rows, count))]

        kernel = Kernel(self.data, np.clip(setting, *_bounds(len(self.data.knobs))))
        roots = [_root(table) for table in kernel.tables]
        prior = Draws(
            LEVEL_VARIANCE**0.5 * mix(1),
            [main**0.5 * root @ mix(len(root)) for root, main in zip(roots, kernel.mains, strict=True)],
            [
                1 + mixing**0.5 * root @ normal((len(root), PRIOR_TERMS))
                for root, mixing in zip(roots, kernel.mixings, strict=True)
            ],
            (kernel.joint / PRIOR_TERMS) ** 0.5 * mix(PRIOR_TERMS),
            kernel.noise,
        )
        levels, values = self.data.levels, self.data.outcomes.values
        errors = np.linalg.cholesky(kernel.errors) @ mix(len(values))
        weights = kernel.solve(values[:, None] - prior(levels) - errors)
        to_trials = [table[:, column] for table, column in zip(kernel.tables, levels.T, strict=True)]
        return Draws(
            prior.level + LEVEL_VARIANCE * weights.sum(0),
            [term + main * k @ weights for term, main, k in zip(prior.alone, kernel.mains, to_trials, strict=True)],
            [  # single precision halves the time of the many evaluations to come
                np.hstack([factor, 1 + mixing * k], dtype=np.float32)
                for factor, mixing, k in zip(prior.factors, kernel.mixings, to_trials, strict=True)
            ],
            np.vstack([prior.weights, kernel.joint * weights], dtype=np.float32),
            kernel.noise,
        )


def _root(table: Array) -> Array:
    root = cholesky(table + 1e-9 * np.eye(len(table)), lower=True)
    root[-1] = 0
    return root


def _by_role(count: int, length: float, main: float, mixing: float, joint: float, noise: float) -> Array:
    return np.r_[np.repeat([length, main, mixing], count), joint, noise]


def _bounds(count: int) -> tuple[Array, Array]:
    return np.log(_by_role(count, 0.02, 1e-8, 1e-8, 1e-6, 1e-8)), np.log(_by_role(count, 5, 100, 100, 100, 2))


def _tune(data: Data) -> tuple[Array, Array]:
    """The most probable setting, and a square root of its covariance (Laplace's, from the Fisher information)."""
    count, values = len(data.knobs), data.outcomes.values
    usual = np.log(_by_role(count, 0.5, 0.3 / count, 0.3 / count, 0.3, 0.01))
    spread = _by_role(count, 0.8, 3, 3, 1.5, 3)

    def surprise(setting: Array) -> tuple[float, Array]:
        kernel = Kernel(data, setting)
        inverse = kernel.solve(np.eye(len(values)))
        weights, unusual = inverse @ values, (setting - usual) / spread
        pull = (inverse - np.outer(weights, weights)) / 2
        gradient = unusual / spread
        for index, derivative in kernel.derivatives():
            gradient[index] += np.vdot(pull, derivative)
        return (values @ weights + unusual @ unusual) / 2 + np.log(kernel.factor[0].diagonal()).sum(), gradient

    bounds = np.transpose(_bounds(count))
    best = minimize(surprise, usual, jac=True, bounds=bounds, options={"maxfun": 60, "ftol": 1e-4}).x
    kernel = Kernel(data, best)
    whiten = np.linalg.inv(np.tril(kernel.factor[0]))
    moves = np.empty((len(best), len(values) ** 2), np.float32)
    for index, derivative in kernel.derivatives():
        moves[index] = (whiten @ derivative @ whiten.T).ravel()
    information = moves @ moves.T / 2 + np.diag(spread**-2)
    return best, np.linalg.cholesky(np.linalg.inv(information))
