from functools import partial

import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from solvers.errors import InputError
from solvers.problem.load import load_problem
from solvers.recipe import BUILT_IN
from study.built_in_spaces import SPACES
from study.objective import objective_for
from study.pruning import pruner_for
from study.sampling import sampler_for, suggest
from study.space_file import load_space

SIX = {"warmup", "patience", "population", "sigma", "weight_ratio", "history"}
NETWORK = BUILT_IN["auto"].with_knobs({"model": "network"})


def drawn(space, number):
    trial = optuna.create_study(sampler=sampler_for(space, 0, number)).ask()
    return space.draw(partial(suggest, trial))


@pytest.mark.parametrize(("space", "recipe"), [("full", BUILT_IN["auto"]), ("network", NETWORK)])
def test_the_first_trial_is_the_base_recipe(space, recipe):
    assert SPACES[space].base.with_knobs(drawn(SPACES[space], 0)) == recipe


def test_only_a_space_that_searches_the_model_or_the_degree_uses_cells(tmp_path):
    assert {name for name, space in SPACES.items() if space.base.may_use_cells} == {"full", "cells"}
    for text, cells in ("width = [7, 8, 9]", False), ("degree = { low = 4, high = 8 }", True):
        (tmp_path / "space.toml").write_text(text)
        space = load_space(tmp_path / "space.toml")
        assert space.base.with_knobs(drawn(space, 0)).may_use_cells == cells


def test_most_opening_trials_change_half_of_the_base_recipe_and_some_change_all():
    space = SPACES["hybrid"]
    kept = [len(drawn(space, number).items() & space.starts()[0].items()) for number in range(1, 12)]
    assert sum(count in (3, 4) for count in kept) == 6 and sum(count <= 1 for count in kept) == 5


def test_the_full_spaces_presets_come_next_and_lie_within_its_ranges():
    space = SPACES["full"]
    for number, preset in enumerate(space.presets, 1):
        assert drawn(space, number).items() >= preset.items()
        assert all(space.knobs[name]._contains(space.knobs[name].to_internal_repr(v)) for name, v in preset.items())
    assert number == 3


@pytest.mark.parametrize(
    ("recipe", "step", "behind", "pruned"),
    [
        ("auto", 1, 1, True),
        ("auto", 1, 0.5, False),
        ("auto", 6, 0.5, True),
        ("auto", 8, 5, False),
        ("hybrid", 3, 5, False),
    ],
)
def test_a_trial_is_pruned_only_well_behind_the_best_third_in_its_last_phase_and_while_that_saves_work(
    recipe, step, behind, pruned
):
    study = optuna.create_study(pruner=pruner_for(BUILT_IN[recipe]))
    for value in (-5, -4, -3, -2, -1.5, -1, -1):
        study.add_trial(optuna.trial.create_trial(value=value, intermediate_values={step: value}))
    trial = study.ask()
    trial.report(-3 + behind, step)
    assert trial.should_prune() == pruned


@pytest.mark.parametrize(("before", "pruned"), [(-1.9, True), (-1.0, False)])
def test_a_trial_that_is_still_falling_fast_is_spared(before, pruned):
    study = optuna.create_study(pruner=pruner_for(BUILT_IN["auto"]))
    for _ in range(5):
        study.add_trial(optuna.trial.create_trial(value=-4, intermediate_values={3: -3, 4: -3.5}))
    trial = study.ask()
    trial.report(before, 3)
    trial.report(-2, 4)
    assert trial.should_prune() == pruned


@pytest.mark.parametrize(
    ("escapes", "curve", "pruned"),
    [
        ([3, 4], [-0.27, -0.27, -0.28], True),
        ([3, 4], [0.2, 0, -0.28], False),  # still falling
        ([3, 8, 9], [-0.27, -0.27, -0.28], False),  # most of those that left it did so later
        ([], [-0.27, -0.27, -0.28], False),  # nothing better is known
    ],
)
def test_a_trial_is_pruned_on_the_plateau_that_is_the_median_once_the_good_ones_have_left(escapes, curve, pruned):
    study = optuna.create_study(pruner=pruner_for(BUILT_IN["hybrid"]))
    for escape in [*escapes, *[99] * 6]:
        steps = {step: -1.5 if step >= escape else -0.27 for step in range(1, 11)}
        study.add_trial(optuna.trial.create_trial(value=steps[10], intermediate_values=steps))
    trial = study.ask()
    for step, value in enumerate(curve, 3):
        trial.report(value, step)
    assert trial.should_prune() == pruned


@pytest.mark.parametrize(("polish", "spared"), [("gauss-newton", True), ("lbfgs", False)])
def test_gauss_newton_is_not_pruned_in_its_first_descent(polish, spared):
    objective = objective_for(load_problem("burgers"), 1.5)
    result = objective(NETWORK.with_knobs({"polish": polish}), 0, "cpu", lambda step, error: True)
    assert result.status == "stopped" and (len(result.history.records) >= 40) == spared


def test_the_hybrid_space_is_the_six_knobs_with_soft_conditions():
    assert set(drawn(SPACES["hybrid"], 1)) == SIX
    assert SPACES["hybrid"].base.conditions == "soft"


def test_the_full_space_draws_a_knob_only_where_it_acts():
    draws = [drawn(SPACES["full"], number) for number in range(1, 40)]
    assert {tuple(knobs) for knobs in draws if knobs["model"] == "auto" or "degree" in knobs} == {("model", "degree")}
    for knobs in (each for each in draws if each["model"] == "network"):
        methods = [phase.method for phase in BUILT_IN["auto"].with_knobs(knobs).phases]
        assert ("history" in knobs) == ("lbfgs" in methods)
        assert ("sigma" in knobs) == ("population" in knobs) == knobs["rescue"]
        assert ("learning_rate" in knobs) == ("patience" in knobs) == ("adam" in methods)
    assert set().union(*draws) == set(SPACES["full"].knobs) > SIX


FILE = """base = "hybrid"
depth = 2
width = { low = 8, high = 32 }
learning_rate = { low = 1e-4, high = 1 }
polish = ["lbfgs", "broyden"]
points = { choices = [256, 512] }
"""


@pytest.mark.parametrize("text", [FILE, "\ufeff" + FILE.upper().replace("_", "-").replace("\n", "\r\n")])
def test_a_space_file(tmp_path, text):
    (tmp_path / "mine.toml").write_bytes(text.encode())
    space = load_space(tmp_path / "mine.toml")
    assert space.base == BUILT_IN["hybrid"].with_knobs({"depth": 2, "model": "network"})
    assert space.knobs == {
        "width": IntDistribution(8, 32),
        "learning_rate": FloatDistribution(1e-4, 1.0, log=True),
        "polish": CategoricalDistribution(["lbfgs", "broyden"]),
        "points": CategoricalDistribution([256, 512]),
    }


def test_networks_optimisers_and_schedules_are_searched_where_they_act(tmp_path):
    draws = [drawn(SPACES["architectures"], number) for number in range(30)]
    for name in ("network", "opening", "schedule"):
        assert {knobs[name] for knobs in draws} == set(SPACES["architectures"].knobs[name].choices)
    (tmp_path / "net.py").write_text("class Net: pass")
    (tmp_path / "space.toml").write_text(
        'rescue = [true, false]\nopening = ["SOAP", "AdamW"]\n'
        'network = ["mlp", "net.py:Net"]\nactivation = ["tanh", "sin"]'
    )
    space = load_space(tmp_path / "space.toml")
    assert space.knobs["opening"].choices == ("soap", "torch.optim.AdamW")
    for knobs in (drawn(space, number) for number in range(12)):
        assert ("opening" in knobs, "activation" in knobs) == (knobs["rescue"], knobs["network"] == "mlp")
    assert space.base.code == {"net.py": "class Net: pass"} and "class Net" not in str(space.as_json())


def test_a_base_file_lies_beside_the_space_file(tmp_path):
    (tmp_path / "recipe.toml").write_text("depth = 7")
    (tmp_path / "space.toml").write_text('base = "recipe.toml"\nwidth = [8, 16, 32]')
    assert load_space(tmp_path / "space.toml").base.depth == 7


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("widht = [8, 16, 32]", "Did you mean width"),
        ("width = [8, 32]", "a range or two choices"),
        ("width = { low = 32, high = 8 }", "not below"),
        ("width = { low = 8, high = 100000 }", "width: input should be less"),
        ("width = { low = 8.5, high = 32 }", "integer"),
        ("width = { min = 8, max = 32 }", "neither a range"),
        ("width = []", "1 to 100 choices"),
        ("sigma = { low = 1e-3, high = inf }", "finite"),
        ("warmup = { low = 0, high = 100, log = true }", "above zero"),
        ('polish = ["newton", "lbfgs"]', "polish: input should be"),
        ('features = { low = "auto", high = "plain" }', "not a number"),
        ('rescue = ["yes", "no"]', "neither true nor false"),
        ('base = "adam"\nhistory = [5, 10, 20]', "no recipe in this space uses"),
        ("degree = [4, 6, 8]\nwidth = [8, 16, 32]", "degree: no recipe in this space uses.*Add model"),
        ('model = "cells"\nwidth = [8, 16, 32]', "width: no recipe in this space uses"),
        ('base = "nothing"', "no such recipe"),
        ('network = ["mlp", "net.py:Net"]', "net.py: it cannot be read"),
        ('opening = "soap"\nwidth = [8, 9, 10]', "only one phase"),
        ("width = 8", "nothing to search"),
        ("width = 8\nWidth = 9", "twice"),
        ("format = 2", "Upgrade"),
    ],
)
def test_a_bad_space_file_is_refused_with_its_cause(tmp_path, text, told):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=told):
        load_space(tmp_path / "bad.toml")
