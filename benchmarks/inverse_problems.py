"""Inverse problems as users bring them: a few noisy readings at random places, and guesses that are some way off."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from solvers.problem.load import parse_problem
from solvers.problem.problem import Problem, Source
from solvers.reference import Reference, reference_for

FARTHEST_GUESS = 5.0


@dataclass(frozen=True)
class Case:
    unknowns: str
    equations: list[str]
    start: list[str]
    duration: float
    constants: dict[str, float]
    readings: int = 15
    noise: float = 0.01
    more: dict[str, Any] = field(default_factory=dict)

    def stated(self, files: dict[str, str], **fields: Any) -> Problem:
        fields |= {"unknowns": self.unknowns.split(), "equations": self.equations} | self.more
        fields["conditions"] = [f"{each} at t = 0" for each in self.start] + self.more.get("conditions", [])
        fields["domain"] = self.more.get("domain", {}) | {"t": [0, self.duration]}
        return parse_problem(Source("inverse", tomli_w.dumps(fields), files))


STRING = {"conditions": ["u = 0 on boundary"], "domain": {"x": [0, 1]}, "exact": {"u": "sin(pi*x)*cos(5*pi*t)"}}
CASES = {
    "oscillator": Case("y", ["y'' + c*y' + k*y = 0"], ["y = 1", "y' = 0"], 1, {"c": 2, "k": 900}),
    "pendulum": Case("y", ["y'' + k*sin(y) = 0"], ["y = 2", "y' = 0"], 8, {"k": 9.81}),
    "string": Case("u", ["u_tt = c^2*u_xx"], ["u = sin(pi*x)", "u_t = 0"], 1, {"c": 5}, more=STRING),
    "van-der-pol": Case("y", ["y'' - mu*(1 - y^2)*y' + k*y = 0"], ["y = 1", "y' = 0"], 10, {"mu": 0.7, "k": 4}, 20),
    "springs": Case(
        "p q", ["p'' = -9*p + k*(q - p)", "q'' = -9*q + k*(p - q)"], ["p = 1", "q = 0", "p' = 0", "q' = 0"], 6, {"k": 6}
    ),
    "brusselator": Case(
        "p q", ["p' = a + p^2*q - (b + 1)*p", "q' = b*p - p^2*q"], ["p = 1", "q = 1"], 15, {"a": 1, "b": 2.5}, 25
    ),
    "driven": Case("y", ["y'' + 0.4*y' + 4*y = cos(w*t)"], ["y = 0", "y' = 0"], 10, {"w": 3.1}, 20),
    "hardening": Case("y", ["y'' + a*y + b*y^3 = 0"], ["y = 1", "y' = 0"], 8, {"a": 4, "b": 12}, 20),
    "logistic": Case("y", ["y' = r*y*(1 - y/K)"], ["y = 0.1"], 10, {"r": 0.9, "K": 4}, 40, noise=0.15),
}


@cache
def truth(name: str) -> Reference:
    reference = reference_for(CASES[name].stated({}, constants=CASES[name].constants))
    assert reference is not None
    return reference


def drawn(name: str, seed: int) -> Problem:
    """The seed draws the readings, which are of the first field only, and each guess within a factor of 5."""
    case, samples, rng = CASES[name], truth(name).samples, np.random.default_rng([seed, *name.encode()])
    rows, first = rng.choice(len(samples.points), case.readings, replace=False), samples.values[:, 0]
    readings = pd.DataFrame(samples.points[rows], columns=[*case.more.get("domain", {}), "t"])
    readings[case.unknowns.split()[0]] = first[rows] + case.noise * first.std() * rng.standard_normal(len(rows))
    infer = {
        constant: {"guess": value * FARTHEST_GUESS ** rng.uniform(-1, 1), "positive": True}
        for constant, value in case.constants.items()
    }
    return case.stated({"readings.csv": readings.to_csv(index=False)}, data="readings.csv", infer=infer)
