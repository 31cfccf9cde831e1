"""A model as a torch module and as a file gives the model's own values."""

import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from typer.testing import CliRunner

import pinnsmith
from pinnsmith.cli import app
from solvers.export.portable import write_module
from solvers.model.model import Model
from solvers.model.module import ModelModule
from solvers.model.singular.fronts import Front
from solvers.model.singular.wedges import Jump, Wedge
from solvers.problem.geometry.domain import spread
from tests.support.problems import fresh_loss, heat, stated
from tests.support.solutions import solved

SQUARE = {"x": [0, 1], "y": [0, 1]}


def random(problem, **knobs):
    piece = fresh_loss(problem, **knobs)[1]
    return replace(piece, weights=torch.randn(len(piece.weights), generator=torch.manual_seed(0)).double())


def with_features(piece, **features):
    """As an earlier release would have stored it."""
    frame = replace(piece.frame, built_in=(), **features)
    network = replace(piece.network, sizes=(len(frame.feature_axes), *piece.network.sizes[1:]))
    return replace(piece, frame=frame, network=network, weights=torch.arange(network.size).double().sin())


def in_two_windows():
    piece = random(heat())
    halves = (replace(piece.frame, box=((0, 1), span), built_in=()) for span in ((0, 0.3), (0.3, 1)))
    return [replace(piece, frame=frame) for frame in halves]


def cornered():
    singular = {"wedges": (Wedge(0, 0, -1, -1, 2 / 3, 0.3),), "jumps": (Jump(1, 0, 2, -1, 0, 0.7),)}
    return [with_features(random(stated("lap(u) = 1", ["u = 0 on boundary"], SQUARE)), **singular)]


NETWORKS = {
    "built-in conditions": lambda: [random("burgers")],
    "periodic": lambda: [random("schrodinger", network="piratenet")],
    "materials": lambda: [random("two-layers", activation="gelu")],
    "decades": lambda: [random(stated("u_t = -k*u", ["u = 1 at t = 0"], {"t": [0, 1], "k": [1e-3, 10]}))],
    "fewer axes": lambda: [
        random(
            stated(
                ["u_t = u_xx", "L_t = u(0, t)"],
                ["u = 1 on boundary", "u = 1 at t = 0", "L = 0 at t = 0"],
                {"x": [0, 1], "t": [0, 1]},
                "u L(t)",
            )
        )
    ],
    "fronts": lambda: [with_features(random(heat()), fronts=(Front(0, 0.4, "jump", 0.1), Front(0, 1, "wall", 20)))],
    "corners": cornered,
    "windows": in_two_windows,
}


def everywhere(problem):
    """Inside, on every boundary, and where materials meet."""
    unit = spread(400, len(problem.axes))
    return np.vstack(
        [each.place.locate(unit)[0] for each in (*problem.equations, *problem.conditions, *problem.switches)]
    )


def model_named(name):
    return Model(tuple(NETWORKS[name]())) if name in NETWORKS else solved(name).model


def close(found, expected, share=1e-10):
    return np.abs(np.asarray(found) - expected).max() <= share * np.abs(expected).max()


@pytest.mark.parametrize("name", [*NETWORKS, "epidemic", "inclusion", "bracket", "kdv"])
def test_the_module_gives_the_models_values_and_derivatives(name):
    model = model_named(name)
    module, points = ModelModule(model.pieces), everywhere(model.problem)
    assert close(module(torch.tensor(points)), model.values(points))

    inside = torch.tensor(points[:100], requires_grad=True)
    (slopes,) = torch.autograd.grad(module(inside)[:, 0].sum(), inside, create_graph=True)
    (bends,) = torch.autograd.grad(slopes[:, 0].sum(), inside)
    for order, found in enumerate([slopes, bends], 1):
        orders = (order, *[0] * (points.shape[1] - 1))
        assert close(found[:, 0].detach(), model.values(points[:100], orders)[:, 0], 1e-8)


def test_the_module_wraps_periodic_axes_and_keeps_shape_and_precision():
    model = model_named("periodic")
    module, points = ModelModule(model.pieces), 3 * everywhere(model.problem)[:12]
    found = module(torch.tensor(points, dtype=torch.float32).view(3, 4, 2))
    assert (found.shape, found.dtype) == ((3, 4, 2), torch.float32)
    assert close(found.view(12, 2), model.values(points), 1e-4)
    with pytest.raises(pinnsmith.InputError, match="last dimension holds x, t"):
        module(torch.zeros(4, 3))


@pytest.mark.parametrize("name", ["corners", "windows", "two-layers"])
def test_onnxruntime_gives_the_same_values(name, tmp_path):
    model = model_named(name)
    points = everywhere(model.problem)
    write_module(ModelModule(model.pieces), torch.tensor(points[:4]), {}, tmp_path / "m.onnx", False)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for some in points, points[:1]:
        assert close(session.run(None, {"points": some})[0], model.values(some))


def test_onnxruntime_computes_every_function_of_the_notation_in_float64(tmp_path):
    names = ["tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "atanh", "erf", "erfc"]

    class Functions(torch.nn.Module):
        def forward(self, points):
            x, y = points.unbind(1)
            others = [torch.atan2(y, x), torch.acosh(2 + x), torch.erf(9.1 * x), (1.1 + x) ** 0.3, 0.1 / (2.1 - x)]
            return torch.stack([getattr(torch, name)(x) for name in names] + others, 1)

    points = torch.tensor(1.9 * spread(500, 2) - 0.95)
    write_module(Functions(), points[:4], {}, tmp_path / "m.onnx", False)
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"points": points.numpy()})
    assert found == pytest.approx(Functions()(points).numpy(), abs=1e-13)


def test_the_command_writes_files_that_say_what_they_hold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    solution, times = pinnsmith.solve("epidemic", "out", budget=0.5, tol=1e-3), np.linspace(0, 200, 7)
    expected = np.column_stack(list(solution(t=times).values()))
    for name in "m.pt2", "m.onnx":
        assert (
            "rows of (t) and gives rows of (S, E, I, R)"
            in CliRunner().invoke(app, ["export", "out", "--out", name]).stdout
        )
    session, extra = onnxruntime.InferenceSession("m.onnx"), {"pinnsmith": ""}
    assert close(session.run(["fields"], {"points": times[:, None]})[0], expected)
    assert close(torch.export.load("m.pt2", extra_files=extra).module()(torch.tensor(times[:, None])), expected)
    facts = json.loads(session.get_modelmeta().custom_metadata_map["pinnsmith"])
    assert facts == json.loads(extra["pinnsmith"]) and facts["axes"] == {"t": [0, 200]} and facts["trusted"]
    for name, cause in {"m.onnx": "already exists", "m.h5": "Use .onnx or .pt2"}.items():
        with pytest.raises(pinnsmith.InputError, match=cause):
            solution.export(name)
