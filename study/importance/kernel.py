"""The covariance of a Gaussian process that is built for ANOVA, and its most probable setting.

Each knob has a kernel k of zero mean over its range, and the objective has the covariance

    sum(main * k) + joint * product(1 + mixing * k) + noise

with a length, a `main` and a `mixing` for every knob. It can so learn that a knob is idle, acts alone or acts only with
others, which takes far fewer trials than one kernel over all knobs. An absent knob has k = 0: it changes nothing.
A region (regions.py) is one more knob with two levels, outside and inside, each with a noise of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from study.importance.knobs import Array, Knob, Levels
from study.importance.outcomes import Outcomes
from study.importance.regions import Region, marked

LEVEL_VARIANCE = 4.0
LEAST_NOISE = 3e-3
"""Keeps the fine detail of a crowd of nearly equal trials from deciding the setting for the whole space."""
SLICES = 2
_SIDES = Knob("region", [False, True], np.full(2, 0.5), None)


@dataclass(frozen=True)
class Data:
    """Trials, with the objective scaled to unit variance."""

    knobs: list[Knob]
    levels: Levels
    outcomes: Outcomes
    regions: int = 0
    """How many of the knobs, the last ones, are regions."""

    def part(self, rows: Levels) -> "Data":
        each = self.outcomes
        outcomes = Outcomes(each.values[rows], each.doubts[rows], each.shared[rows][:, rows])
        return Data(self.knobs, self.levels[rows], outcomes, self.regions)

    def with_regions(self, regions: Sequence[Region]) -> "Data":
        return Data([*self.knobs, *[_SIDES] * len(regions)], marked(self.levels, regions), self.outcomes, len(regions))


class Kernel:
    """The covariance for one setting: the logs of [lengths, mains, mixings, joint, noise, tilts]."""

    def __init__(self, data: Data, setting: Array) -> None:
        self.data, count = data, len(data.knobs)
        self.lengths, self.mains, self.mixings = np.exp(setting[: 3 * count]).reshape(3, -1)
        self.joint, self._noise = np.exp(setting[3 * count : 3 * count + 2])
        self._tilts = setting[3 * count + 2 :]
        self.noise = self.noise_at(data.levels)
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

    def noise_at(self, levels: Levels) -> Array:
        return self._noise * np.exp(self._sides(levels) @ self._tilts)

    def _sides(self, levels: Levels) -> Levels:
        return 2 * levels[:, levels.shape[1] - self.data.regions :] - 1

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
        yield 3 * count + 1, np.diag(self.noise)
        for index, side in enumerate(self._sides(self.data.levels).T):
            yield 3 * count + 2 + index, np.diag(side * self.noise)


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


def _by_role(data: Data, length: float, main: float, mixing: float, joint: float, noise: float, tilt: float) -> Array:
    return np.r_[np.repeat([length, main, mixing], len(data.knobs)), joint, noise, [tilt] * data.regions]


class Settings:
    """What the trials say of the kernel's setting."""

    def __init__(self, data: Data, two_levels: bool) -> None:
        self._data, count = data, len(data.knobs)
        # Between two levels, luck often decides, and in only part of the space. Elsewhere a region's own noise is
        # limited, or a chance run of equal outcomes would pass for a region.
        noise, noise_spread, tilt = (0.3, 0.8, 20.0) if two_levels else (0.01, 3, 1.8)
        share, steps = 0.3 / (count - data.regions), slice(2 * count - data.regions, 2 * count)
        self._usual = np.log(_by_role(data, 0.5, share, share, 0.3, noise, 1))
        self._spread = _by_role(data, 0.8, 3, 3, 1.5, noise_spread, 1)
        self._usual[steps], self._spread[steps] = np.log(0.5), 1.5  # a region is there for its step
        self._low = np.log(_by_role(data, 0.02, 1e-8, 1e-8, 1e-6, 1e-8, 1 / tilt))
        self._high = np.log(_by_role(data, 5, 100, 100, 100, 2, tilt))

        bounds, options = np.c_[self._low, self._high], {"maxfun": 60, "ftol": 1e-4}
        found = minimize(self._surprise_and_gradient, self._usual, jac=True, bounds=bounds, options=options)
        self.best: Array = found.x
        self._root = np.linalg.cholesky(np.linalg.inv(self._information()))
        self.evidence = float(np.log(self._root.diagonal() / self._spread).sum() - found.fun)
        """The logarithm of the trials' probability over all settings, by Laplace's approximation."""
        self._least = float(found.fun)

    def loose_draw(self, random: np.random.Generator) -> Array:
        """From Laplace's approximation, which allows far larger variances than the trials do."""
        return self._at(random.standard_normal(len(self.best)))

    def _at(self, offset: Array) -> Array:
        return np.clip(self.best + self._root @ offset, self._low, self._high)

    def draws(self, random: np.random.Generator) -> Iterator[Array]:
        """From the posterior itself, by elliptical slice sampling round Laplace's approximation."""
        offset, excess = np.zeros(len(self.best)), self._least
        while True:
            for _ in range(SLICES):
                other, limit = random.standard_normal(len(offset)), excess + random.exponential()
                angle = random.uniform(0, 2 * np.pi)
                ends = [angle - 2 * np.pi, angle]
                while True:
                    tried = offset * np.cos(angle) + other * np.sin(angle)
                    setting = self._at(tried)
                    excess = self._surprise(Kernel(self._data, setting), setting) - tried @ tried / 2
                    if excess <= limit:
                        break
                    ends[int(angle > 0)] = angle
                    angle = random.uniform(ends[0], ends[1])
                offset = tried
            yield setting

    def _surprise(self, kernel: Kernel, setting: Array) -> float:
        values, unusual = self._data.outcomes.values, (setting - self._usual) / self._spread
        return (values @ kernel.solve(values) + unusual @ unusual) / 2 + np.log(kernel.factor[0].diagonal()).sum()

    def _surprise_and_gradient(self, setting: Array) -> tuple[float, Array]:
        kernel, values = Kernel(self._data, setting), self._data.outcomes.values
        inverse = kernel.solve(np.eye(len(values)))
        weights = inverse @ values
        pull = (inverse - np.outer(weights, weights)) / 2
        gradient = (setting - self._usual) / self._spread**2
        for index, derivative in kernel.derivatives():
            gradient[index] += np.vdot(pull, derivative)
        return self._surprise(kernel, setting), gradient

    def _information(self) -> Array:
        """Fisher's, with the prior's."""
        kernel = Kernel(self._data, self.best)
        whiten = np.linalg.inv(np.tril(kernel.factor[0]))
        moves = np.empty((len(self.best), len(whiten) ** 2), np.float32)
        for index, derivative in kernel.derivatives():
            moves[index] = (whiten @ derivative @ whiten.T).ravel()
        return moves @ moves.T / 2 + np.diag(self._spread**-2)
