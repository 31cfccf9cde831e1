"""pinnsmith export"""

from pathlib import Path
from typing import Annotated

import typer

from pinnsmith.commands.predict import Code, Directory, Replace, opened


def export(
    directory: Directory,
    out: Annotated[Path, typer.Option(help="An .onnx file, or a .pt2 file for torch.export.load.")],
    mode: Annotated[int | None, typer.Option(help="Of an eigenvalue problem; the first by default.")] = None,
    code: Code = None,
    overwrite: Replace = False,
) -> None:
    """Write the model for use without pinnsmith.

    Example: pinnsmith export result --out model.onnx
    """
    from solvers.io.atomic import check_target
    from solvers.layout import PORTABLE

    check_target(out, overwrite, PORTABLE)
    solution = opened(directory, code)
    (solution if mode is None else solution.mode(mode)).export(out, overwrite)
    problem = solution.model.problem
    axes, unknowns = ", ".join(axis.name for axis in problem.axes), ", ".join(problem.unknowns)
    print(f"{out} takes rows of ({axes}) and gives rows of ({unknowns}), in float64.")
