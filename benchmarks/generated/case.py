"""A generated problem with its answer, and the error of a model against that."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
from numpy.random import Generator

from solvers.model.model import Model
from solvers.problem.geometry.domain import contains, spread
from solvers.problem.load import parse_problem
from solvers.problem.problem import Array, Problem, Source

_POINTS, _PARAMETER_VALUES = 4096, 13


@dataclass(frozen=True)
class Case:
    equations: str
    conditions: str
    """Both are lists separated by semicolons."""
    domain: dict[str, list[float]]
    answer: Callable[..., Any] | None
    """The unknowns as a function of the axes; None where there is no single answer."""
    unknowns: str = "u"
    more: dict[str, Any] = field(default_factory=dict)
    """Other keys of the problem file."""
    measurements: dict[str, Array] | None = None
    inferred: dict[str, float] = field(default_factory=dict)
    """The true values."""
    tables: dict[str, dict[str, Array]] = field(default_factory=dict)
    outputs: dict[str, float] = field(default_factory=dict)
    """The true value of each expression."""

    def stated(self) -> Problem:
        fields = {"unknowns": self.unknowns.split(), "domain": self.domain} | self.more
        fields |= {"equations": self.equations.split("; "), "conditions": self.conditions.split("; ")}
        files = {f"{name}.csv": pd.DataFrame(table).to_csv(index=False) for name, table in self.tables.items()}
        fields["tables"] = {name: f"{name}.csv" for name in self.tables}
        fields["outputs"] = {f"result{index}": text for index, text in enumerate(self.outputs)}
        if self.measurements:
            fields["data"], files["data.csv"] = "data.csv", pd.DataFrame(self.measurements).to_csv(index=False)
        return parse_problem(Source("generated", tomli_w.dumps(fields), files))

    def error(self, model: Model) -> float:
        """The worst field's RMS error over its standard deviation, at the worst value of any parameter."""
        assert self.answer is not None
        problem, worst = model.problem, 0.0
        low, high = np.transpose(problem.box)
        points = low + spread(_POINTS, len(low)) * (high - low)
        points = points[contains(problem, points)]
        parameters = [axis for axis in range(len(low)) if axis not in (*problem.space, problem.time)]
        for values in product(*(np.geomspace(low[axis], high[axis], _PARAMETER_VALUES) for axis in parameters)):
            points[:, parameters] = values
            right = np.atleast_2d(self.answer(*points.T))
            errors = np.sqrt(np.mean((model.values(points).T - right) ** 2, axis=1)) / right.std(1)
            worst = max(worst, float(np.nan_to_num(errors, nan=1e300).max()))
        return worst


def between(rng: Generator, low: float, high: float) -> float:
    """Evenly spread in the logarithm, and rounded as a person would type it."""
    return float(f"{low * (high / low) ** rng.random():.3g}")


def scales(rng: Generator, count: int) -> list[float]:
    return [between(rng, 1e-6, 1) for _ in range(count)]
