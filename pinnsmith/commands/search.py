"""pinnsmith search"""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from pinnsmith import defaults
from pinnsmith.commands import shared
from study.options import Storage

if TYPE_CHECKING:
    import optuna

_PROBLEMS = "A problem file or a built-in problem; several, to score one setting on all; or FILE.py:FUNCTION."
_SPACE = f"full, network, cells, hybrid, hybrid-newton, architectures or a space file. By default, {defaults.SPACE}."
_BUDGET = f"Counted work for each trial; one unit is about a second of one core. By default, {defaults.BUDGET:g}."
_DIRECTION = "For your own function: minimize (the default) or maximize, one for each value that it returns."
_PRUNER = "For your own function: median (the default), percentile, hyperband, successive-halving, wilcoxon or none."
_NEW = "Where the study was begun with other settings, use NAME-2, NAME-3 and so on."


def search(
    problems: Annotated[list[str], typer.Argument(metavar="PROBLEM...", help=_PROBLEMS)],
    space: Annotated[str | None, typer.Option(help=_SPACE)] = None,
    trials: Annotated[int, typer.Option(help="How many finished trials the study ends with.")] = defaults.TRIALS,
    budget: Annotated[float | None, typer.Option(help=_BUDGET)] = None,
    settings: shared.Constants = None,
    objectives: Annotated[str | None, typer.Option(help="error (the default), or error,work to trade them.")] = None,
    direction: Annotated[list[str] | None, typer.Option("--direction", "--directions", help=_DIRECTION)] = None,
    pruner: Annotated[str | None, typer.Option(help=_PRUNER)] = None,
    workers: shared.Workers = None,
    study: Annotated[str | None, typer.Option(help="The study's name; by default the problem's.")] = None,
    new_if_changed: Annotated[bool, typer.Option("--new-if-changed", help=_NEW)] = False,
    storage: Storage = None,
    ray: shared.Ray = None,
    seed: Annotated[int, typer.Option(help="Every trial's seed is derived from this one.")] = 0,
    device: shared.Device = "auto",
    gpu_share: shared.GpuShare = None,
    grace: Annotated[int, typer.Option(help="Seconds of silence before a worker is given up.")] = defaults.GRACE,
    as_json: shared.Json = False,
) -> None:
    """Tune the training of a problem, or search your own Optuna objective. The same command again resumes the study.

    Example: pinnsmith search allen-cahn --space hybrid --trials 150
    """
    from pinnsmith.api import search as searching
    from pinnsmith.terminal import advice
    from solvers.problem.overrides import parse_settings

    with shared.guarded(resumable=True), advice.for_compose(ray):
        found = searching.search(
            problems if len(problems) > 1 else problems[0],
            space=space,
            trials=trials,
            budget=budget,
            constants=parse_settings(settings),
            objectives=objectives,
            direction=direction or None,
            pruner=pruner,
            workers=workers,
            study=(study or None) if new_if_changed else study,  # Compose passes an unset variable as empty
            new_if_changed=new_if_changed,
            storage=storage,
            ray=ray,
            seed=seed,
            device=device,
            gpu_share=gpu_share,
            grace=grace,
        )
        report = _report(found, as_json)
    print(report)
    if not as_json:
        from study.store.records import settings_of

        print(f"\n{advice.next_steps(found.study_name, storage, has_model=settings_of(found) is not None)}")


def _report(study: "optuna.Study", as_json: bool) -> str:
    """That of the first objective, with the importances for the others."""
    from study.report.formats import render
    from study.report.summary import summarise
    from study.report.tables import importances

    first = summarise(study, 0)
    if as_json:
        return json.dumps(first.as_json(), indent=2)
    others = (importances(summarise(study, index)).text() for index in range(1, len(study.directions)))
    return "\n\n".join([render(first, "table").rstrip(), *others])
