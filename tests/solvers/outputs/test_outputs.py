"""Outputs of fields that are known exactly, so that only quadrature and search can be wrong; then of trained ones."""

import json
from dataclasses import dataclass
from math import e, pi, sqrt
from pathlib import Path

import numpy as np
import pytest

from solvers.model.model import Model
from solvers.network.known import known_jets
from solvers.outputs.outputs import outputs_of
from solvers.problem.problem import Problem
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import train
from solvers.verdict.record import Estimate
from solvers.verdict.verdict import judge
from tests.support.stating import HOLED, state

MESHES = Path(__file__).parents[1] / "problem" / "meshes"


@dataclass(frozen=True)
class Exact:
    problem: Problem
    constants = ()

    @property
    def box(self):
        return self.problem.box

    def jets(self, points, jets):
        return known_jets(self.problem.exact, jets, points)


def exactly(field, outputs, axes="x y", off_by=0.0, **more):
    """With an estimate whose one sample is a shift of the field by `off_by`."""
    timed, spatial = "t" in axes, axes != "t"
    equation = f"{'u_t' if timed else 0} = {'lap(u)' if spatial else '-u'}"
    conditions = "u = 0 on boundary;" * spatial + "u = 0 at t = 0" * timed
    model = Model((Exact(state(equation, conditions, axes, exact={"u": field}, outputs=outputs, **more)),))

    def samples(points, jet):
        return np.full((len(points), 1), off_by * (not any(jet.orders)))

    return outputs_of(model, Estimate(model, samples, np.zeros(1), np.ones(1), 0.0))


def mesh(name, **keys):
    return {
        "shapes": {
            "part": {"mesh": name},
            **{group: {"mesh": name, "group": group} for group in keys.pop("groups", ())},
        },
        "region": "part",
        "files": {name: (MESHES / name).read_bytes().decode("latin-1")},
        **keys,
    }


BALL = {"shapes": {"ball": {"centre": [0.5] * 3, "radius": 0.5}}, "region": "ball", "axes": "x y z"}
TRIANGLE = {"shapes": {"wedge": {"polygon": [[0, 0], [1, 0], [0.3, 1]]}}, "region": "wedge"}
PATCH = {"shapes": {"spot": {"box": [[0.4, 0.40001], [0, 0]]}}}
SIXTEEN_SIDES = 8 * np.sin(pi / 8) * (0.2**2 + 0.001**2)
KNOWN = [
    ("exp(x + y)", "integral(u)", (e - 1) ** 2, {}),
    ("exp(x + y)", "mean(u_x) at y = 1", e * (e - 1), {}),
    ("x^2 + y^2", "integral(dn(u)) on boundary", 4, {}),
    ("x*y", "u(0.5, 0.25) - u_x(0, 0.5)", -0.375, {}),
    ("x", "integral((u - mean(u))^2)", 1 / 12, {}),
    ("x", "integral(u*exp(-((x - 0.3)^2 + (y - 0.6)^2)/1e-10))", 0.3e-10 * pi, {}),
    ("1", "integral(where(x^2 + y^2 < 0.81, u, 0))", 0.81 * pi / 4, {}),
    ("x", "integral(u) on spot", 0.400005e-5, PATCH),
    ("x^2", "integral(u)", 1 / 3 - pi * (0.01 + 0.0004), HOLED),
    ("x^2", "integral(dn(u)) on hole", -0.08 * pi, HOLED),
    ("x", "mean(u)", 1.3 / 3, TRIANGLE),
    ("(x - 0.5)^2", "integral(u)", pi / 120, BALL),
    ("z", "integral(u*nz) on ball", pi / 6, BALL),
    ("x*exp(-3*x)*sin(2*y)", "max(u)", 1 / (3 * e), {}),
    ("sin(20*x)*sin(20*y)*(1 + x*y/100)", "max(u*(1 - x*y/(100 + x*y)))", 1, {}),
    ("(x - 0.55)^2 + (y - 0.55)^2", "min(u)", (0.2 - 0.05 * sqrt(2)) ** 2, HOLED),
    ("x + y - z", "max(u)", 0.5 + sqrt(3) / 2, BALL),
    ("x*t*exp(-4*t)", "max(max(u))", 1 / (4 * e), {"axes": "x t"}),
    ("sin(t)", "integral(u^2)", 0.5 - np.sin(2) / 4, {"axes": "t"}),
    ("t", "integral(u(s)/sqrt(1 - s), s, 0, 1)", 4 / 3, {"axes": "t"}),
    ("x*t", "integral(integral(u), t, 0, 0.5)", 1 / 16, {"axes": "x t"}),
    ("1", "integral(u)", 2 - SIXTEEN_SIDES, mesh("plate.msh", domain={"x": [0, 2]})),
    ("x", "integral(u*nx) on boundary", 2 - SIXTEEN_SIDES, mesh("plate.msh", domain={"x": [0, 2]})),
    ("y", "integral(u) on inlet", 0.5, mesh("plate.msh", groups=["inlet"], domain={"x": [0, 2]})),
    ("1", "integral(u)", 4010, mesh("block.stl", axes="x y z", domain={"x": [0, 30], "y": [0, 20], "z": [0, 10]})),
    (
        "x",
        "integral(u*nx) on boundary",
        4010,
        mesh("block.msh", axes="x y z", domain={"x": [0, 30], "y": [0, 20], "z": [0, 10]}),
    ),
]


@pytest.mark.parametrize(("field", "text", "right", "more"), KNOWN)
def test_quadrature_and_search_are_accurate_and_know_it(field, text, right, more):
    found = exactly(field, {"it": text}, **more)["it"]
    assert found["value"] == pytest.approx(right, rel=1e-6)
    assert abs(found["value"] - right) <= 3 * found["error"] + 1e-7 * abs(right) < 1e-3 * abs(right)
    assert not found["uncertain"]


@pytest.mark.parametrize("dimensions", [4, 10])
def test_a_ball_of_many_dimensions(dimensions):
    axes = [f"x{index + 1}" for index in range(dimensions)]
    ball = {"shapes": {"ball": {"centre": [0.5] * dimensions, "radius": 0.5}}, "region": "ball"}
    outputs = {"inside": "mean(u)", "flux": "integral(dn(u)) on boundary", "volume": "integral(1 + u - u)"}
    found = exactly(f"({axes[-1]} - 0.5)^2", outputs, " ".join(axes), **ball)
    volume = {4: pi**2 / 2, 10: pi**5 / 120}[dimensions] / 2**dimensions
    for name, right in {"inside": 0.25 / (dimensions + 2), "flux": 2 * volume, "volume": volume}.items():
        assert abs(found[name]["value"] - right) <= 3 * found[name]["error"] + 1e-9 * right < 1e-2 * right


def test_a_curve_and_the_place_of_an_extreme():
    found = exactly("sin(2*x)*t*exp(-4*t)", {"curve": "integral(u)", "peak": "max(max(u))"}, "x t")
    times = np.array(found["curve"]["axes"]["t"])
    assert found["curve"]["value"] == pytest.approx(np.sin(1) ** 2 * times * np.exp(-4 * times))
    assert found["peak"]["at"] == pytest.approx({"x": pi / 4, "t": 0.25}, abs=1e-4)
    assert json.loads(json.dumps(found, allow_nan=False)) == found


def test_errors_follow_the_samples_and_a_small_difference_is_marked():
    outputs = {"twice": "2*mean(u)", "drop": "u(1, 0) - u(0, 0)", "small": "max(u) - 0.99", "undefined": "log(-max(u))"}
    found = exactly("x", outputs, off_by=1e-3)
    assert [found[name]["error"] for name in ("twice", "drop", "small")] == pytest.approx([2e-3, 0, 1e-3], abs=1e-8)
    assert [each["uncertain"] for each in found.values()] == [False, False, True, True]
    assert found["undefined"]["value"] is None


def test_the_errors_of_a_trained_models_outputs_are_honest():
    rights = {"max(u)": 1, "integral(u)": 4 / pi**2, "integral(-dn(u)) on boundary": 8, "u_x(0.25, 0.5)": pi / sqrt(2)}
    outputs = {f"q{index}": text for index, text in enumerate(rights)}
    problem = state("-lap(u) = 2*pi^2*sin(pi*x)*sin(pi*y)", "u = 0 on boundary", "x y", outputs=outputs)
    model = train(problem, Recipe(conditions="soft", width=10), Budget(work=0.6)).model
    for found, right in zip(outputs_of(model, judge(model).estimate).values(), rights.values(), strict=True):
        assert abs(found["value"] - right) < 3 * found["error"] < 0.1 * right
    assert outputs_of(model)["q0"]["error"] is None
