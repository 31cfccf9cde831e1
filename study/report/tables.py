"""A summary in words and tables."""

from dashboards.table import Table
from study.importance.analysis import Share
from study.report.summary import Summary

POOR_FIT = 0.5
MOST_PAIRS, LEAST_PAIR = 3, 0.005
SCORINGS = {
    "exact": "error against the exact solution",
    "file": "error against the reference file",
    "classical": "error against a classical solver's solution",
    "residual": "residual on fresh points: there is no reference, so this is not the error",
}


def tables_of(summary: Summary) -> list[Table]:
    return [table for make in (overview, leaders, importances, pairs) if (table := make(summary)).rows or table.notes]


def overview(summary: Summary) -> Table:
    goal, settings = summary.objective, summary.objective.settings
    counts = {name: f"{count} {name}" for name, count in summary.counts.items() if count or name != "waiting"}
    if summary.diverged:
        counts["complete"] += f" ({summary.diverged} of them diverged)"
    rows = [("trials", ", ".join(counts.values()))]
    if settings:
        rows[:0] = [("problem", settings.problem), ("budget", f"{settings.budget:g} units of work a trial")]
        rows.append(("score", SCORINGS[settings.scoring]))
    else:
        rows.append(("score", f"{goal.name}, {'maximised' if goal.maximise else 'minimised'} by another program"))
    return Table(f"Study {summary.name}", (), [*rows, _winner(summary)])


def _winner(summary: Summary) -> tuple[str, str]:
    if not summary.leaders:
        return "best", "none: no trial has ended with a valid score"
    trial, goal = summary.leaders[0], summary.objective
    if candidate := summary.confirmed.get(trial.number):
        reruns = f"{len(candidate.errors)} fresh seeds ({candidate.low:.3g} to {candidate.high:.3g})"
        return "winner", f"trial {trial.number}, confirmed: median {goal.name} {candidate.median:.3g} on {reruns}"
    unconfirmed = ", not yet confirmed on fresh seeds" if goal.settings else ""
    return "best", f"trial {trial.number}, {goal.name} {_score(summary, goal.of(trial))}{unconfirmed}"


def leaders(summary: Summary) -> Table:
    """A column for each trial, since there may be many knobs."""
    trials, goal = summary.leaders, summary.objective
    rows = [[goal.name, *(_score(summary, goal.of(trial)) for trial in trials)]] if trials else []
    if summary.confirmed:
        reruns = [summary.confirmed.get(trial.number) for trial in trials]
        for title, key in (
            ("fresh seeds: median", "median"),
            ("fresh seeds: best", "low"),
            ("fresh seeds: worst", "high"),
        ):
            rows.append([title, *(f"{getattr(rerun, key):.3g}" if rerun else "" for rerun in reruns)])
    for name in dict.fromkeys(name for trial in trials for name in trial.params):
        values = [trial.params.get(name, "") for trial in trials]
        rows.append([name, *(f"{value:.4g}" if isinstance(value, float) else str(value) for value in values)])
    return Table("Best trials", ["trial", *(str(trial.number) for trial in trials)], rows)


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
    columns = ["knob", "rank", "main effect", "90% interval", "total effect", "Optuna's forest"]
    return Table("Importances (fANOVA)", columns, rows, [analysis.obstacle] if analysis.obstacle else _notes(summary))


def _notes(summary: Summary) -> list[str]:
    analysis, goal, counts = summary.analysis, summary.objective, summary.counts
    finished = counts["complete"] + counts["pruned"]
    basis = f"{analysis.trials} trials" + (f" drawn from {finished}" if analysis.trials < finished else "")
    notes = [
        f"Shares of the variance of {'the log of ' * bool(goal.settings)}the {goal.name} over the declared ranges, "
        f"from {basis}. A main effect is a knob's alone; its total effect adds its interactions. "
        f"Noise: {analysis.noise:.0%}. Cross-validated fit: R2 = {analysis.fit:.2f}."
    ]
    if analysis.fit is not None and analysis.fit < POOR_FIT:
        notes.append(
            "The fit is poor: the knobs predict little of the score. Run more trials before quoting this table."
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
        (True, "Optuna's forest ignores log scales, pruned trials and conditional knobs, and always sums to 100%."),
    ]
    return [*notes, " ".join(sentence for applies, sentence in treatments if applies)]


def pairs(summary: Summary) -> Table:
    strongest = list(summary.analysis.pairs.items())[:MOST_PAIRS]
    rows = [[" with ".join(names), *_share(share)] for names, share in strongest if share.importance >= LEAST_PAIR]
    return Table("Strongest pairs", ["knobs", "joint effect", "90% interval"], rows)


def _share(share: Share) -> tuple[str, str]:
    return f"{share.importance:.1%}", f"{share.low:.1%} to {share.high:.1%}"
