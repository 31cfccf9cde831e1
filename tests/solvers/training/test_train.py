import numpy as np
import pytest
import torch

from solvers.errors import InputError
from solvers.model.model import Model
from solvers.model.stored import FORMAT
from solvers.problem.load import load_problem
from solvers.progress import Budget
from solvers.recipe import BUILT_IN, Recipe, load_recipe
from solvers.reference import reference_for
from solvers.training.marching import breaks_of
from solvers.training.train import train
from solvers.training.trainer import Trainer
from solvers.verdict.score import residual_score
from solvers.verdict.verdict import judge
from tests.support.problems import fresh_loss, heat, stated

POINTS = np.random.default_rng(0).random((200, 2))
EAGER_HYBRID = {"width": 8, "depth": 2, "points": 128, "warmup": 20, "patience": 10, "learning_rate": 0.05}
NETWORK = Recipe(model="network")
POLISHES = ["lbfgs", "broyden", "gauss-newton"]
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def error(model):
    reference = reference_for(model.problem)
    return reference.error(model.values(reference.samples.points))


@pytest.mark.parametrize(
    ("name", "work", "limit"),
    [
        ("burgers", 2, 1e-3),
        ("allen-cahn", 2.5, 1e-3),
        ("string", 1.5, 1e-3),
        ("channel", 1, 1e-5),
        ("bracket", 1.5, 3e-3),
        ("epidemic", 6, 1e-3),
        ("plane-wave", 3, 1e-3),
        ("two-layers", 2.5, 1e-3),
        ("beam", 2, 3e-3),
    ],
)
@pytest.mark.parametrize("recipe", [Recipe(), NETWORK], ids=["auto", "network"])
def test_the_cases_are_solved_and_trusted(name, work, limit, recipe):
    model = train(load_problem(name), recipe, Budget(work=work, tol=limit / 3)).model
    assert error(model) < limit
    assert judge(model).reasons == []


@pytest.mark.parametrize("recipe", ["auto", "hybrid"])
def test_a_seed_reproduces_a_run_on_counted_work(recipe):
    recipe = BUILT_IN[recipe].with_knobs(EAGER_HYBRID)
    first, again, other = (train(heat(), recipe, Budget(work=0.3), seed=seed, device="cpu") for seed in (1, 1, 2))
    assert first.model.to_bytes() == again.model.to_bytes() != other.model.to_bytes()
    assert first.work == again.work == pytest.approx(0.3, rel=0.2)


@pytest.mark.parametrize("recipe", [Recipe(model="cells"), NETWORK], ids=["cells", "network"])
def test_a_reference_changes_nothing_in_training_or_in_the_verdict(recipe):
    models = [train(heat(**more), recipe, Budget(work=0.2)).model for more in ({}, {"exact": {"u": "x"}})]
    np.testing.assert_array_equal(*(model.values(POINTS) for model in models))
    assert judge(models[0]) == judge(models[1])


@pytest.mark.parametrize("seed", range(4))
def test_a_start_on_a_wrong_branch_is_given_up(seed):
    blasius = stated("u''' + u*u''/2 = 0", ["u = 0 at x = 0", "u' = 0 at x = 0", "u' = 1 at x = 10"], {"x": [0, 10]})
    model = train(blasius, Recipe(), Budget(work=10, tol=1e-5), seed=seed).model
    assert model.values(np.zeros((1, 1)), (2,))[0, 0] == pytest.approx(0.332057, abs=1e-4)


def test_the_times_at_which_an_equation_switches_are_found():
    problem = stated("0.2*u' + u = sign(sin(pi*t))", ["u = 0 at t = 0"], {"t": [0, 8]})
    assert breaks_of(problem, 0) == pytest.approx(range(1, 8))


def test_windows_end_where_short_pulses_begin_and_end():
    problem = stated("u' + 1.5*u = where(mod(t, 12) < 0.25, 400, 0)", ["u = 0 at t = 0"], {"t": [0, 36]})
    model = train(problem, NETWORK, Budget(work=20, tol=1e-3)).model
    assert {round(piece.frame.box[0][1], 9) for piece in model.pieces} >= {0.25, 12, 12.25, 24, 24.25}
    assert error(model) < 2e-3


@pytest.mark.parametrize(
    ("equations", "end"),
    [
        (["a' = -2000*a + 1000*b + 1", "b' = a - b"], 10),
        (["a' = -0.04*a + 1e4*b*(1 - a - b)", "b' = 0.04*a - 1e4*b*(1 - a - b) - 3e7*b^2"], 40),
    ],
    ids=["linear", "Robertson"],
)
def test_a_stiff_start_is_resolved(equations, end):
    problem = stated(equations, ["a = 1 at t = 0", "b = 0 at t = 0"], {"t": [0, end]}, "a b")
    model = train(problem, Recipe(), Budget(work=15, tol=1e-3)).model
    assert error(model) < 1e-3


def test_a_tolerance_stops_the_run_once_it_is_met():
    run = train(heat(exact={"u": "sin(pi*x)*exp(-0.1*pi^2*t)"}), NETWORK, Budget(work=50, tol=1e-4))
    assert run.status == "converged" and run.work < 2 and error(run.model) < 2e-4


def test_estimating_a_large_networks_error_does_not_overrun_the_budget():
    trainer = Trainer(heat(), Recipe(width=24, depth=6), Budget(work=1), 0, torch.device("cpu"), None)
    trainer.estimate([trainer.window(trainer.start(24))])
    assert trainer.clock.work < 1


def test_the_watch_stops_a_run():
    run = train(heat(), NETWORK, Budget(work=50), watch=lambda record, model: model().coverage == 1)
    assert run.status == "stopped" and len(run.history.records) == 1


def test_divergence_is_a_status_and_the_model_is_still_a_finite_one():
    run = train(heat(), BUILT_IN["adam"].with_knobs({"learning_rate": 1e200}), Budget(work=5))
    assert run.status == "diverged" and run.work < 1
    assert np.isfinite(run.model.values(POINTS)).all()
    assert not judge(run.model, seconds=0.1).trusted


def test_a_marched_model_survives_storage_and_a_newer_format_is_refused(monkeypatch):
    problem = stated("u' = u", ["u = 1 at t = 0"], {"t": [0, 20]}, exact={"u": "exp(t)"})
    model = train(problem, NETWORK, Budget(work=4, tol=1e-3)).model
    assert len(model.pieces) > 1 and error(model) < 3e-3
    times = 20 * POINTS[:, :1]
    np.testing.assert_array_equal(Model.from_bytes(model.to_bytes()).values(times, (1,)), model.values(times, (1,)))
    with monkeypatch.context() as patch:
        patch.setattr("solvers.model.stored.FORMAT", FORMAT + 1)
        newer = model.to_bytes()
    with pytest.raises(InputError, match=f"format {FORMAT + 1}"):
        Model.from_bytes(newer)
    with pytest.raises(InputError, match="damaged"):
        Model.from_bytes(newer[:100])


@pytest.mark.parametrize("seed", range(4))
def test_units_and_offsets_change_nothing(seed):
    def solved(length, time, size, offset, factor):
        u = f"((u - {offset})/{size})"
        problem = stated(
            f"{factor}*({time}*u_t + {u}*{length}*u_x) = {factor}*0.1*{length}^2*u_xx",
            [
                f"{u} = sin(pi*x/{length}) at t = 0",
                f"u = {offset} at x = 0",
                f"{length}*dn(u) = -{size}*({u} + pi) at x = {length}",
            ],
            {"x": [0, length], "t": [0, time]},
        )
        model = train(problem, Recipe(precision="float64"), Budget(work=0.12)).model
        return (model.values(POINTS * [length, time]) - offset) / size

    length, time, size, factor = map(float, 10 ** np.random.default_rng(seed).uniform(-9, 9, 4))
    np.testing.assert_allclose(solved(length, time, size, 273.15 * size, factor), solved(1, 1, 1, 0, 1), atol=1e-6)


def test_the_residual_score_falls_with_the_error_and_ignores_a_recipes_weights():
    problem = heat(exact={"u": "sin(pi*x)*exp(-0.1*pi^2*t)"})
    gamed = BUILT_IN["lbfgs"].with_knobs({"width": 8, "depth": 2, "points": 128, "weight_ratio": 1e9})
    models = [
        train(problem, recipe, Budget(work=work)).model
        for recipe, work in [(gamed, 0.2), (NETWORK, 0.1), (NETWORK, 0.6)]
    ]
    for measure in (error, residual_score):
        assert (np.diff([measure(model) for model in models]) < 0).all()


@pytest.mark.parametrize("device", ["cuda:99", "tpu"])
def test_a_device_that_is_not_there_is_refused(device):
    with pytest.raises(InputError, match=device):
        train(heat(), Recipe(), Budget(work=1), device=device)


def test_a_recipe_file_round_trips_and_names_a_wrong_key(tmp_path):
    path, recipe = tmp_path / "recipe.toml", BUILT_IN["hybrid"].with_knobs({"polish": "broyden", "rescue": False})
    path.write_text(recipe.to_toml())
    assert load_recipe(path) == recipe and [phase.method for phase in recipe.phases] == ["adam", "broyden"]
    path.write_bytes('\ufeffBase = "Adam"\r\nWidth = 7\r\n'.encode())
    assert load_recipe(path) == BUILT_IN["adam"].with_knobs({"width": 7})
    path.write_text("widht = 7")
    with pytest.raises(InputError, match=r"recipe\.toml: widht"):
        load_recipe(path)


@cuda
@pytest.mark.parametrize("name", ["burgers", "allen-cahn", "two-layers", "ageing"])
def test_cuda_gives_the_cpus_residuals_and_jacobian(name):
    (on_cpu, piece), (on_gpu, _) = fresh_loss(name), fresh_loss(name, "cuda")
    on_gpu.balance = on_cpu.balance
    found = on_gpu.batch_of(on_cpu.batch.rows).linearise(piece.weights.cuda())
    torch.testing.assert_close(
        [each.cpu() for each in found], on_cpu.batch.linearise(piece.weights), rtol=1e-9, atol=1e-11
    )


@cuda
@pytest.mark.parametrize("polish", POLISHES)
def test_cuda_trains_every_phase_and_the_model_opens_on_a_cpu(polish):
    problem = heat(exact={"u": "sin(pi*x)*exp(-0.1*pi^2*t)"})
    model = train(
        problem, BUILT_IN["hybrid"].with_knobs(EAGER_HYBRID | {"polish": polish}), Budget(work=1), device="cuda"
    ).model
    assert model.pieces[0].weights.is_cuda and error(model) < 0.02
    np.testing.assert_allclose(Model.from_bytes(model.to_bytes()).values(POINTS), model.values(POINTS), atol=1e-12)


@cuda
def test_cuda_replays_the_gradient_from_a_graph(caplog):
    (on_cpu, piece), (on_gpu, _) = fresh_loss("burgers"), fresh_loss("burgers", "cuda")
    on_gpu.balance = on_cpu.balance
    batch = on_gpu.batch_of(on_cpu.batch.rows)
    with caplog.at_level("DEBUG", "pinnsmith"):
        for weights in (factor * piece.weights for factor in (1, 0.9, 0.8, 0.7)):
            found = [each.cpu() for each in batch.value_and_gradient(weights.cuda())]
            torch.testing.assert_close(found, on_cpu.batch.value_and_gradient(weights))
    assert batch._replay_gradient._recording, caplog.text
