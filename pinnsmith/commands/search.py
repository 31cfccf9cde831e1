"""pinnsmith search"""

import json
import shlex
from typing import Annotated

import typer

from pinnsmith import defaults
from pinnsmith.commands import shared
from study.options import Storage


def search(
    problem: Annotated[str, typer.Argument(help="A problem file, or the name of a built-in problem.")],
    space: Annotated[str, typer.Option(help="full, hybrid (the six knobs) or a space file.")] = defaults.SPACE,
    trials: Annotated[int, typer.Option(help="How many finished trials the study ends with.")] = defaults.TRIALS,
    budget: shared.Budget = defaults.BUDGET,
    workers: shared.Workers = None,
    study: Annotated[str | None, typer.Option(help="The study's name; by default the problem's.")] = None,
    storage: Storage = None,
    ray: shared.Ray = None,
    seed: Annotated[int, typer.Option(help="Every trial's seed is derived from this one.")] = 0,
    device: shared.Device = "auto",
    gpu_share: shared.GpuShare = None,
    grace: Annotated[int, typer.Option(help="Seconds of silence before a worker is given up.")] = defaults.GRACE,
    as_json: shared.Json = False,
) -> None:
    """Tune the training of a problem. The same command again resumes the study.

    Example: pinnsmith search allen-cahn --space hybrid --trials 150
    """
    from pinnsmith.api import search as searching

    with shared.guarded(resumable=True):
        found = searching.search(
            problem,
            space=space,
            trials=trials,
            budget=budget,
            workers=workers,
            study=study,
            storage=storage,
            ray=ray,
            seed=seed,
            device=device,
            gpu_share=gpu_share,
            grace=grace,
        )
        from study.report.formats import render
        from study.report.summary import summarise
        from study.store.storage import resolve_url, shown

        summary = summarise(found)
    if as_json:
        print(json.dumps(summary.as_json(), indent=2))
        return
    url = resolve_url(storage)
    where = ["--storage", shown(url)] if storage else []
    best = ["pinnsmith", "best", "--out", "best", "--study", found.study_name]
    print(render(summary, "table").rstrip(), end="\n\n")
    print("The winning model:", shlex.join([*best, *where]))
    print("The dashboard:    ", shlex.join(["pinnsmith", "dashboard", *where]))
    if storage and url.password:
        print("Add the database's password to these, or set PGPASSWORD.")
