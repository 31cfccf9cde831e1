"""A summary in words and tables."""

from collections.abc import Sequence

from optuna.trial import FrozenTrial

from dashboards.table import Table
from study.confirmation import describe_reruns
from study.importance.analysis import Share
from study.report.summary import Summary
from study.store import records

POOR_FIT = 0.5
MOST_OF_FRONT = 12
MOST_PAIRS, LEAST_PAIR = 3, 0.005
SCORINGS = {
    "exact": "error against the exact solution",
    "file": "error against the reference file",
    "classical": "error against a classical solver's solution",
    "references": "error against each problem's reference",
    "residual": "residual on fresh points: there is no reference, so this is not the error",
}


def tables_of(summary: Summary) -> list[Table]:
    tables = (make(summary) for make in (overview, leaders, front, importances, pairs))
    return [table for table in tables if table.rows or table.notes]


def overview(summary: Summary) -> Table:
    goal, settings = summary.objective, summary.objective.settings
    counts = {name: f"{count} {name}" for name, count in summary.counts.items() if count or name != "waiting"}
    if summary.diverged:
        counts["complete"] += f" ({summary.diverged} of them diverged)"
    rows = [("trials", ", ".join(counts.values()))]
    way = "maximised" if goal.maximise else "minimised"
    if settings:
        budget = f"{'up to ' * ('work' in settings.objectives)}{settings.budget:g} units of work a trial"
        several = bool(settings.problems)
        rows[:0] = [
            ("problems" if several else "problem", settings.problem),
            ("budget", budget + " and problem" * several),
        ]
        scoring = SCORINGS[settings.scoring] + "; the geometric mean over the problems" * several
        rows.append(("score", scoring if goal.index == 0 else "counted work"))
    elif goal.code:
        rows = [("function", goal.code.function), *rows, ("score", f"{goal.name}, {way}")]
    else:
        rows.append(("score", f"{goal.name}, {way} by another program"))
    rows.append(_winner(summary))
    if summary.doubts is not None:
        rows.append(("its model", "NOT trusted" if summary.doubts else "trusted"))
    return Table(f"Study {summary.name}", (), rows, summary.doubts or ())


def _winner(summary: Summary) -> tuple[str, str]:
    if not summary.leaders:
        return "best", "none: no trial has ended with a valid score"
    trial, goal = summary.leaders[0], summary.objective
    reruns = summary.reruns.get(trial.number)
    told = describe_reruns(reruns, goal.of(trial), goal.name)
    if reruns:
        return "winner", f"trial {trial.number}, {told}"
    awaited = f", {told}" if goal.settings and goal.index == 0 else ""
    return "best", f"trial {trial.number}, {goal.name} {_score(summary, goal.of(trial))}{awaited}"


def leaders(summary: Summary) -> Table:
    """A column for each trial, since there may be many hyperparameters."""
    trials, goal = summary.leaders, summary.objective
    rows = [[goal.name, *(_score(summary, goal.of(trial)) for trial in trials)]] if trials else []
    if summary.reruns:
        reruns = [summary.reruns.get(trial.number) for trial in trials]
        for title, key in (
            ("fresh seeds: median", "median"),
            ("fresh seeds: best", "low"),
            ("fresh seeds: worst", "high"),
        ):
            rows.append([title, *(f"{getattr(rerun, key):.3g}" if rerun else "" for rerun in reruns)])
        rows.append(["fresh seeds: runs", *(str(len(rerun.errors)) if rerun else "" for rerun in reruns)])
    for problem in goal.settings.problems if goal.settings and trials else ():
        errors = (trial.user_attrs[records.PROBLEMS][problem][records.ERROR] for trial in trials)
        rows.append([f"on {problem}", *(f"{error:.3g}" for error in errors)])
    rows += [[name, *(_value(trial, name) for trial in trials)] for name in _names(trials)]
    return Table("Best trials", ["trial", *(str(trial.number) for trial in trials)], rows)


def front(summary: Summary) -> Table:
    """A long front is thinned evenly, with both its ends."""
    count = len(summary.front)
    places = sorted({round(index * (count - 1) / (MOST_OF_FRONT - 1)) for index in range(MOST_OF_FRONT * bool(count))})
    trials = [summary.front[place] for place in places]
    names = _names(trials)
    rows = [
        [
            str(trial.number),
            *(_score(summary, goal.of(trial)) for goal in summary.goals),
            *(_value(trial, name) for name in names),
        ]
        for trial in trials
    ]
    note = f"No other trial beats one of these in every objective. {len(trials)} of {count} are shown."
    return Table("Pareto front", ["trial", *(goal.name for goal in summary.goals), *names], rows, [note] * bool(count))


def _names(trials: Sequence[FrozenTrial]) -> list[str]:
    return list(dict.fromkeys(name for trial in trials for name in trial.params))


def _value(trial: FrozenTrial, name: str) -> str:
    value = trial.params.get(name, "")
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _score(summary: Summary, score: float) -> str:
    return f"{score:.3g}" if summary.objective.settings else f"{score:.6g}"


def importances(summary: Summary) -> Table:
    analysis = summary.analysis
    names, rows = [each.name for each in analysis.importances], []
    for place, each in enumerate(analysis.importances):
        above = sum(name in each.tied_with for name in names[:place])
        first, last = place + 1 - above, place + 1 + len(each.tied_with) - above
        rank = f"{first}-{last}" if each.tied_with else str(first)
        forest = "none" if each.forest is None else f"{each.forest:.1%}"
        rows.append([each.name, rank, *_share(each.main), f"{each.total.importance:.1%}", forest])
    columns = ["hyperparameter", "rank", "main effect", "90% interval", "total effect", "Optuna's forest"]
    return Table(
        f"Importances{f' for {summary.objective.name}' * (len(summary.goals) > 1)} (fANOVA)",
        columns,
        rows,
        [analysis.obstacle] if analysis.obstacle else _notes(summary),
    )


def _notes(summary: Summary) -> list[str]:
    analysis, goal, counts = summary.analysis, summary.objective, summary.counts
    finished = counts["complete"] + counts["pruned"]
    basis = f"{analysis.trials} trials" + (f" drawn from {finished}" if analysis.trials < finished else "")
    notes = [
        f"Shares of the variance of {'the log of ' * bool(goal.settings)}the {goal.name} over the declared ranges, "
        f"from {basis}. A main effect is a hyperparameter's alone; its total effect adds its interactions. "
        f"Noise: {analysis.noise:.0%}. Cross-validated fit: R2 = {analysis.fit:.2f}."
    ]
    if analysis.fit is not None and analysis.fit < POOR_FIT:
        notes.append(
            "The fit is poor: the hyperparameters predict little of the score. Run more trials before quoting this."
        )
    chains: list[list[str]] = []
    for each in analysis.importances:
        if not chains or chains[-1][-1] not in each.tied_with:
            chains.append([])
        chains[-1].append(each.name)
    notes += [f"The trials cannot rank each of these against the next: {', '.join(c)}." for c in chains if len(c) > 1]
    treatments = [
        (counts["pruned"], "Pruned trials count at the value forecast from their curves, or without one as the worst."),
        (summary.diverged, "Diverged trials count as the worst."),
        (counts["failed"], "Failed trials are left out."),
        (
            True,
            "Optuna's forest ignores log scales, pruned trials and conditional hyperparameters, and sums to 100%.",
        ),
    ]
    return [*notes, " ".join(sentence for applies, sentence in treatments if applies)]


def pairs(summary: Summary) -> Table:
    strongest = list(summary.analysis.pairs.items())[:MOST_PAIRS]
    rows = [[" with ".join(names), *_share(share)] for names, share in strongest if share.importance >= LEAST_PAIR]
    return Table("Strongest pairs", ["hyperparameters", "joint effect", "90% interval"], rows)


def _share(share: Share) -> tuple[str, str]:
    return f"{share.importance:.1%}", f"{share.low:.1%} to {share.high:.1%}"
