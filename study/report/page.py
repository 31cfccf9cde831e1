"""A study as a page to send to a colleague."""

import math

from optuna.distributions import CategoricalDistribution
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState

from dashboards.figures.effects import Response, effects
from dashboards.figures.history import Run, Score, history
from dashboards.figures.importances import Bar, importances
from dashboards.figures.pruning import pruning
from dashboards.figures.training import WORK_LABEL
from dashboards.page import Page
from dashboards.picture import Picture, drawable
from dashboards.table import Table
from study.report import tables
from study.report.plots import trial_training
from study.report.summary import Goal, Summary
from study.store import records

_ENDINGS = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}


def study_page(summary: Summary, storage: RDBStorage) -> Page:
    goal, winner = summary.objective, summary.leaders[0] if summary.leaders else None
    runs = [_run(trial, goal) for trial in summary.trials if trial.state.is_finished()]
    scores = [run.score for run in runs if math.isfinite(run.score)]
    spans_decades = bool(scores) and 0 < 100 * min(scores) < max(scores)
    score = Score(goal.name, bool(goal.settings) or spans_decades, goal.maximise)
    number = winner.number if winner else None
    blocks = [
        tables.overview(summary),
        tables.importances(summary),
        _importances(summary),
        (pairs := tables.pairs(summary)).rows and pairs,
        _effects(summary),
        winner and tables.leaders(summary),
        (front := tables.front(summary)).rows and front,
        winner and trial_training(storage, winner, summary.goals[0].name, "Training of the best trial"),
        runs and history(runs, score, number),
        any(run.curve for run in runs) and pruning(runs, score, WORK_LABEL if goal.settings else "step", number),
        runs and _ranges(summary.trials),
    ]
    subject = goal.settings.problem if goal.settings else goal.code and goal.code.function
    title = f"Search on {subject}" if subject else "Search report"
    return Page(title, [block for block in blocks if isinstance(block, Table | Picture)])


def _importances(summary: Summary) -> Picture | None:
    bars = [
        Bar(each.name, each.main.importance, each.main.low, each.main.high, each.total.importance, each.forest)
        for each in summary.analysis.importances
    ]
    return importances(bars) if bars else None


def _run(trial: FrozenTrial, goal: Goal) -> Run:
    stride = goal.settings.budget * (len(goal.settings.problems) or 1) / records.STEPS if goal.settings else 1
    reported = sorted(trial.intermediate_values.items())
    curve = [(step * stride, float(drawable(goal.score(value)))) for step, value in reported if math.isfinite(value)]
    infinite = trial.state == TrialState.COMPLETE and not math.isfinite(goal.of(trial))
    return Run(
        trial.number,
        "diverged" if infinite else _ENDINGS[trial.state],
        float(drawable(goal.of(trial))) if not infinite else math.nan,
        curve,
    )


def _effects(summary: Summary) -> Picture | None:
    goal = summary.objective
    responses = [
        Response(
            effect.knob.name,
            "category" if effect.knob.positions is None else "log" if effect.knob.log else "linear",
            effect.values,
            10**effect.band if goal.settings else effect.band,
            [trial.params[effect.knob.name] for trial in summary.trials if effect.knob.name in trial.params],
        )
        for effect in summary.analysis.effects()
    ]
    return effects(responses, Score(goal.name, bool(goal.settings))) if responses else None


def _ranges(trials: list[FrozenTrial]) -> Table:
    rows = []
    for name, each in {name: each for trial in trials for name, each in trial.distributions.items()}.items():
        if isinstance(each, CategoricalDistribution):
            text = ", ".join(map(str, each.choices))
        else:
            text = "{low:g} to {high:g}".format(**vars(each)) + ", on a log scale" * vars(each)["log"]
        rows.append([name, text, str(sum(name in trial.params for trial in trials))])
    note = "Importances hold for these ranges: a hyperparameter given a wider range explains more."
    return Table("Search space", ["hyperparameter", "range", "trials that use it"], rows, [note])
