import sys
from pathlib import Path
from typing import Annotated

import typer

from solvers.errors import InputError


def predict(
    directory: Annotated[Path, typer.Argument(help="What solve or best wrote.")],
    points: Annotated[Path | None, typer.Argument(help="A CSV file with a column for each axis.")] = None,
    grid: Annotated[
        int | None, typer.Option(metavar="N", help="N even points along each axis, in place of a file.")
    ] = None,
    at: Annotated[list[str] | None, typer.Option(metavar="AXIS=VALUE", help="Hold an axis of the grid fixed.")] = None,
    derivatives: Annotated[str, typer.Option(metavar="u_x,u_tt", help="More columns, after the unknowns.")] = "",
    out: Annotated[
        Path | None, typer.Option(help="A .csv, .npz, .vtk or .vtu file, in place of standard output.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier file.")] = False,
) -> None:
    """Print a solution's values at points as CSV, or export them.

    Example: pinnsmith predict result points.csv --derivatives u_x
    """
    from solvers.export import writers as export
    from solvers.export.points import Grid, PointFile
    from solvers.io.atomic import spare_inputs

    if (points is None) == (grid is None) or (at and grid is None):
        raise InputError("give either a file of points or --grid N", hint="--at goes with --grid.")
    if out is not None:
        spare_inputs([out], [points] if points else [])
        export.check_target(out, overwrite)

    from solvers.solution import Solution

    solution = Solution.load(directory)
    problem = solution.model.problem
    columns = export.columns_named(problem, derivatives.replace(",", " ").split())
    positions = Grid(problem, grid or 0, at or []) if points is None else PointFile(problem, points)
    if not solution.trusted:
        print("warning: this solution is not trusted.", *solution.result["reasons"], file=sys.stderr)
    table = export.Prediction(solution.model, positions, columns)
    if out is None:
        table.write_csv(sys.stdout)
    else:
        table.save(out, overwrite)
