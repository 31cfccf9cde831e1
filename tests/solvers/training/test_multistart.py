"""auto's rescue of an inverse problem whose guess lies in the wrong valley."""

from dataclasses import replace

import numpy as np
import pytest

from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.aliasing import outruns_readings
from solvers.training.train import train
from solvers.training.trainer import Trainer
from tests.support.problems import stated

SCATTERED = np.random.default_rng(0).uniform(0, 6, 15)


def spring(times, guess, frequency=4.0, positive=True):
    readings = "t,u\n" + "".join(f"{time},{np.cos(frequency * time)}\n" for time in times)
    more = {"data": "u.csv", "files": {"u.csv": readings}, "infer": {"k": {"guess": guess, "positive": positive}}}
    return stated("u'' + k*u = 0", ["u = 1 at t = 0", "u' = 0 at t = 0"], {"t": [0, 6]}, **more)


def trained(problem, work=8, **knobs):
    return train(problem, Recipe(**knobs), Budget(work=work, tol=1e-2))


def rescues(run):
    return [event.details for event in run.history.events if event.kind == "rescue"]


@pytest.mark.parametrize("positive", [True, False])
def test_the_rescue_finds_a_frequency_that_descent_misses(positive):
    problem = spring(SCATTERED, 3.0, positive=positive)
    run = trained(problem)
    (rescue,) = rescues(run)
    assert run.model.inferred["k"] == pytest.approx(16, rel=1e-3)
    assert rescue["loss_after"] < 1e-3 * rescue["loss_before"]
    assert trained(problem, work=1, restarts=False).model.inferred["k"] < 8


def test_a_good_guess_needs_no_rescue():
    run = trained(spring(SCATTERED, 17.0))
    assert not rescues(run) and run.model.inferred["k"] == pytest.approx(16, rel=1e-3)


def test_a_budget_that_ends_in_the_rescue_is_kept_and_nothing_gets_worse():
    run = trained(spring(SCATTERED, 1e-3), work=1.5)
    (rescue,) = rescues(run)
    assert run.work < 1.6 and rescue["loss_after"] <= rescue["loss_before"]


def test_a_candidate_that_diverges_does_not_end_the_run(monkeypatch):
    fit = Trainer.fit

    def diverging(trainer, window, *arguments, **options):
        if window.best is trainer.model().pieces[0]:
            return fit(trainer, window, *arguments, **options)
        window.diverged = True

    monkeypatch.setattr(Trainer, "fit", diverging)
    run = trained(spring(SCATTERED, 3.0), work=1)
    assert rescues(run)[0]["generations"] > 1 and run.status != "diverged"


def test_only_measurements_on_too_coarse_a_grid_have_aliases():
    (piece,) = trained(spring(SCATTERED, 17.0), model="network").model.pieces
    grids = [np.linspace(0, 6, 7), np.linspace(0, 6, 13), [6], SCATTERED[:5]]
    pieces = [replace(piece, frame=replace(piece.frame, problem=spring(times, 17.0))) for times in grids]
    assert list(map(outruns_readings, pieces)) == [True, False, True, False]


def test_the_rescue_does_not_take_a_fast_alias_for_the_answer():
    # On whole times, the frequencies 2.5 and 2 pi - 2.5 give the same readings.
    run = trained(spring(np.arange(1, 7), 0.5, frequency=2.5))
    assert rescues(run) and run.model.inferred["k"] == pytest.approx(2.5**2, rel=1e-2)
