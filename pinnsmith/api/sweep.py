"""The sweep over constants, from Python."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinnsmith import defaults
from solvers.errors import InputError
from worker.messages import Placement
from worker.pool import TRAINING, Pool

if TYPE_CHECKING:
    import pandas as pd

    from solvers.problem.load import Statement
    from solvers.recipe import Recipe
    from study.sweep.table import Solved


def sweep(
    problem: "Statement",
    constants: Mapping[str, Any],
    out: str | Path | None = None,
    *,
    recipe: "str | Path | Recipe | Mapping[str, Any]" = "auto",
    seconds: float | None = None,
    budget: float | None = None,
    tol: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    device: str = "auto",
    gpu_share: float | None = None,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Solve the problem for each combination of the constants' values, as in {"h": [50, 100], "L": [1, 2]}.

    Returns a row for each case: its constants, its outputs with their errors, and its verdict. With `out`, each
    solution is kept there, with a table and a page, and the same call again resumes. The limits are those of `solve`,
    for each case.
    """
    limits = {"seconds": seconds, "budget": budget, "tol": tol, "seed": seed}
    placement = Placement(ray, workers, device, gpu_share, mixed=True)
    solved = solved_cases(problem, constants, out, recipe, limits, overwrite, placement, quiet)

    import pandas as pd

    from study.sweep.table import rows_of

    return pd.DataFrame(rows_of(solved, with_directories=out is not None))


def solved_cases(
    problem: "Statement",
    constants: Mapping[str, Any],
    out: str | Path | None,
    recipe: "str | Path | Recipe | Mapping[str, Any]",
    limits: Mapping[str, float | None],
    overwrite: bool,
    placement: Placement,
    quiet: bool = False,
) -> list["Solved"]:
    if not isinstance(out, str | Path | None):
        raise InputError(f"it must be a directory's name, not {out!r:.60}", key="out")
    with Pool(placement, defaults.GRACE, preload=(TRAINING,)) as pool, ExitStack() as stack:
        # Ray starts while these load.
        from pinnsmith.api.sweep_cases import Sweep
        from pinnsmith.terminal.search import progress_display
        from study.sweep.directory import sweep_directory
        from study.sweep.table import rows_of

        planned = Sweep.of(problem, constants, recipe, limits, with_pages=out is not None)
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        directory = stack.enter_context(sweep_directory(path, planned.settings(), overwrite))
        with progress_display(quiet) as show:
            solved = planned.solve_all(pool, directory, show)
        pool.close()
        if out is not None:
            from pinnsmith.pages.sweep import sweep_files

            name = planned.source.name
            directory.summarise({"problem": name, "cases": rows_of(solved)}, sweep_files(name, solved))
    return solved
