"""pinnsmith predict"""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from solvers.errors import InputError

if TYPE_CHECKING:
    from solvers.solution import Solution

Directory = Annotated[Path, typer.Argument(help="What solve or best wrote.")]
Replace = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier file.")]
Code = Annotated[list[Path] | None, typer.Option(metavar="FILE.py", help="The file of a network of your own.")]


def predict(
    directory: Directory,
    points: Annotated[Path | None, typer.Argument(help="A CSV file with a column for each axis.")] = None,
    grid: Annotated[
        int | None, typer.Option(metavar="N", help="N even points along each axis, in place of a file.")
    ] = None,
    at: Annotated[
        list[str] | None, typer.Option(metavar="AXIS=VALUE", help="Hold an axis of the grid fixed, or pick a mode.")
    ] = None,
    times: Annotated[int | None, typer.Option(metavar="M", help="M points along t, in place of N.")] = None,
    fields: Annotated[str, typer.Option(metavar="T,q=-k*T_x", help="Expressions, in place of the unknowns.")] = "",
    derivatives: Annotated[str, typer.Option(metavar="u_x,u_tt", help="More columns, after those.")] = "",
    band: Annotated[bool, typer.Option("--band", help="Add each unknown's standard error.")] = False,
    outputs: Annotated[bool, typer.Option("--outputs", help="Print the problem's [outputs], and no fields.")] = False,
    out: Annotated[
        Path | None, typer.Option(help="A .csv, .npz, .vtk, .vtu or .pvd file, in place of standard output.")
    ] = None,
    code: Code = None,
    overwrite: Replace = False,
) -> None:
    """Print a solution's values at points as CSV, or export them.

    Example: pinnsmith predict result points.csv --derivatives u_x
    """
    from solvers.export.columns import columns_named
    from solvers.export.points import Grid, PointFile
    from solvers.export.writers import SUFFIXES, Prediction
    from solvers.io.atomic import check_target, spare_inputs

    if [points is not None, grid is not None, outputs].count(True) != 1:
        raise InputError("give one of these: a file of points, --grid N, or --outputs")
    if (times is not None and grid is None) or (outputs and (fields or derivatives or band)):
        raise InputError("--times goes with --grid, and --fields, --derivatives and --band do not go with --outputs")
    if out is not None:
        spare_inputs([out], [points] if points else [])
        check_target(out, overwrite, (".csv",) if outputs else SUFFIXES)

    solution, held = opened(directory, code), list(at or ())
    for setting in list(held) if solution.model.modes and not outputs else ():
        if chosen := re.fullmatch(r"\s*mode\s*=\s*(\d{1,9})\s*", setting):
            solution = solution.mode(int(chosen[1]))
            held.remove(setting)
    if held and grid is None:
        raise InputError("--at goes with --grid, or picks a mode for a file of points")
    if outputs:
        return _print_outputs(solution, out, overwrite)
    problem = solution.model.problem
    columns = columns_named(problem, derivatives.replace(",", " ").split(), fields)
    positions = Grid(problem, grid or 0, held, times) if points is None else PointFile(problem, points)
    table = Prediction(solution.model, positions, columns, solution.estimate.band if band else None)
    if out is None:
        table.write_csv(sys.stdout)
    elif (index := table.save(out, overwrite)) != out:
        print(f"{out} holds the last time. For all the times, open {index} in ParaView.", file=sys.stderr)


def opened(directory: Path, code: list[Path] | None) -> "Solution":
    from solvers.solution import Solution

    solution = Solution.load(directory, code)
    if not solution.trusted:
        print("warning: this solution is not trusted.", *solution.result["reasons"], file=sys.stderr)
    return solution


def _print_outputs(solution: "Solution", out: Path | None, overwrite: bool) -> None:
    from solvers.export.writers import write_outputs
    from solvers.io.atomic import new_file

    if not solution.outputs:
        hint = "State them under [outputs] in the problem, and solve it again with --from."
        raise InputError("this result has no outputs", solution.directory, hint=hint)
    if out is None:
        return write_outputs(solution.outputs, sys.stdout)
    with new_file(out, overwrite) as scratch, scratch.open("w", encoding="utf-8") as stream:
        write_outputs(solution.outputs, stream)
