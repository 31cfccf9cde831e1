"""The objective as the trials suggest it: Gaussian processes with and without regions, each as likely as it fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky
from scipy.special import softmax

from study.importance.kernel import LEVEL_VARIANCE, Data, Kernel, Settings
from study.importance.knobs import Array, Levels, Space
from study.importance.outcomes import Outcomes
from study.importance.regions import Measure, Proposal, Region, RegionSearch, Step, marked
from study.importance.two_levels import Groups, upper_group

TUNING_TRIALS = 400
PRIOR_TERMS = 128
MOST_REGIONS = 3
FEW_TRIALS = 60
"""Up to here a fit is cheap and the trials leave much open, so more explanations are tried."""
CROWDED = (0.15, 0.3)
"""The evenness of trials that are wholly crowded, and of those that are not at all."""
LUCK_ALONE = 1 / 3
"""The prior odds that no region has a part in which of two levels a trial reaches."""
LEAST_ODDS = -3.0
"""The logarithm of the odds below which a region is not worth a fit."""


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
    noise: float = 0.0
    regions: Sequence[Region] = ()

    def __call__(self, levels: Levels) -> Array:
        """[points, draws]."""
        levels = marked(levels, self.regions)
        products = self.factors[0][levels[:, 0]]
        for factor, column in zip(self.factors[1:], levels.T[1:], strict=True):
            products *= factor[column]
        alone = sum(term[column] for term, column in zip(self.alone, levels.T, strict=True))
        return self.level + alone + products @ self.weights


class Explanation:
    """One Gaussian process, with the regions at whose edges it may jump."""

    def __init__(self, everything: Data, tuning: Data, proposals: tuple[Proposal, ...] = ()) -> None:
        self.proposals, regions = proposals, [proposal.region for proposal in proposals]
        self._everything, self._regions, self._tuning_data = everything, regions, tuning.with_regions(regions)
        upper = upper_group(tuning.outcomes.values)
        self._groups = None if upper is None else Groups(upper, self._tuning_data.levels[:, len(tuning.knobs) :])
        self.settings = Settings(self._tuning_data, two_levels=upper is not None)
        self.evidence = (self._groups or self.settings).evidence + sum(proposal.prior for proposal in proposals)
        if self._groups and not proposals:
            self.evidence += np.log(LUCK_ALONE)

    def measures(self) -> list[Measure]:
        """Ways to weigh one more region."""
        if self._groups:
            return [self._groups]
        values = self._tuning_data.outcomes.values
        precisions: list[np.ndarray] = [Kernel(self._tuning_data, self.settings.best).solve(np.eye(len(values)))]
        if len(values) <= FEW_TRIALS and not self.proposals:
            # Through a few trials a smooth function can pass in many ways, and hide a step. So look without one too.
            precisions.append(np.linalg.inv(np.eye(len(values)) + LEVEL_VARIANCE))
        return [Step(values, precision) for precision in precisions]

    @cached_property
    def checked(self) -> tuple[float, float]:
        """The cross-validated fit, and the factor by which the model's doubts are too small."""
        values = self._everything.outcomes.values
        inverse = Kernel(self._everything.with_regions(self._regions), self.settings.best).solve(np.eye(len(values)))
        variances = 1 / inverse.diagonal()
        misses = (inverse @ values * variances) ** 2  # squared, with each trial left out in turn
        # A sampler that homes in crowds one corner, and the setting suits that corner. The lonely trials speak for the
        # rest of the space: where they are missed by more than the model expects, its doubts are widened to match.
        lonely = variances >= np.quantile(variances, 0.8)
        return float(1 - misses.mean()), max(1.0, float(np.mean(misses[lonely] / variances[lonely]))) ** 0.5

    def draw(self, setting: Array, count: int, space: Space, random: np.random.Generator) -> Draws:
        """The mean, and `count` prior draws corrected to pass through the trials."""
        normal, (_, widening) = random.standard_normal, self.checked

        def mix(rows: int) -> Array:
            return np.c_[np.zeros(rows), widening * normal((rows, count))]

        regions = [proposal.search.near(proposal.region, random) for proposal in self.proposals]
        kernel = Kernel(self._everything.with_regions(regions), setting)
        roots = [_root(table) for table in kernel.tables]
        prior = Draws(
            LEVEL_VARIANCE**0.5 * mix(1),
            [main**0.5 * root @ mix(len(root)) for root, main in zip(roots, kernel.mains, strict=True)],
            [
                1 + mixing**0.5 * root @ normal((len(root), PRIOR_TERMS))
                for root, mixing in zip(roots, kernel.mixings, strict=True)
            ],
            (kernel.joint / PRIOR_TERMS) ** 0.5 * mix(PRIOR_TERMS),
        )
        levels, values = kernel.data.levels, kernel.data.outcomes.values
        errors = np.linalg.cholesky(kernel.errors) @ mix(len(values))
        weights = kernel.solve(values[:, None] - prior(levels) - errors)
        to_trials = [table[:, column] for table, column in zip(kernel.tables, levels.T, strict=True)]
        everywhere = marked(space.spread(random.random((1024, len(space.knobs)))), regions)
        return Draws(
            prior.level + LEVEL_VARIANCE * weights.sum(0),
            [term + main * k @ weights for term, main, k in zip(prior.alone, kernel.mains, to_trials, strict=True)],
            [  # single precision halves the time of the many evaluations to come
                np.hstack([factor, 1 + mixing * k], dtype=np.float32)
                for factor, mixing, k in zip(prior.factors, kernel.mixings, to_trials, strict=True)
            ],
            np.vstack([prior.weights, kernel.joint * weights], dtype=np.float32),
            float(kernel.noise_at(everywhere).mean()),
            regions,
        )


class Surrogate:
    def __init__(self, space: Space, outcomes: Outcomes, random: np.random.Generator) -> None:
        self.space, self.random = space, random
        self.mean, self.scale = outcomes.values.mean(), outcomes.values.std()
        scaled = Outcomes(
            (outcomes.values - self.mean) / self.scale, outcomes.doubts / self.scale, outcomes.shared / self.scale**2
        )
        data = Data(space.knobs, space.levels, scaled)
        self.explanations = _explanations(data, data.part(random.permutation(len(space.levels))[:TUNING_TRIALS]))
        self.chances = softmax([each.evidence for each in self.explanations])

    @property
    def fit(self) -> float:
        likely = np.flatnonzero(self.chances > 0.01)
        return float(np.average([self.explanations[i].checked[0] for i in likely], weights=self.chances[likely]))

    def draw(self, batches: int, count: int) -> list[Draws]:
        """Each explanation gets batches in proportion to its chance."""
        chosen = np.searchsorted(self.chances.cumsum(), (np.arange(batches) + 0.5) / batches)
        chains = [each.settings.draws(self.random) for each in self.explanations]
        # Trials in one crowd fix the setting for their corner alone.
        crowding, drawn = np.interp(self.space.evenness(), CROWDED, (1, 0)), []
        for index in chosen:
            each, loose = self.explanations[index], self.random.random() < crowding
            setting = each.settings.loose_draw(self.random) if loose else next(chains[index])
            drawn.append(each.draw(setting, count, self.space, self.random))
        return drawn


def _explanations(data: Data, tuning: Data) -> list[Explanation]:
    """The likeliest first. Regions are added one by one, while they raise the evidence."""
    found, trials = [best := Explanation(data, tuning)], len(tuning.levels)
    for _ in range(MOST_REGIONS):
        searches = [RegionSearch(data.knobs, tuning.levels, measure) for measure in best.measures()]
        proposals = sorted((each for search in searches for each in search.proposals()), key=lambda each: -each.odds)
        distinct: dict[bytes, Proposal] = {}
        for proposal in proposals:
            if proposal.odds > LEAST_ODDS:
                distinct.setdefault(proposal.region.holds(tuning.levels).tobytes(), proposal)
        tried = list(distinct.values())[: 4 if trials <= FEW_TRIALS else 1]
        found += [Explanation(data, tuning, (*best.proposals, proposal)) for proposal in tried]
        found.sort(key=lambda each: -each.evidence)
        if found[0] is best:
            break
        best = found[0]
    return found


def _root(table: Array) -> Array:
    root = cholesky(table + 1e-9 * np.eye(len(table)), lower=True)
    root[-1] = 0
    return root
