from pathlib import Path
from typing import Annotated

import typer


def init(
    file: Annotated[Path, typer.Argument(help="The problem file to write.")] = Path("problem.toml"),
    like: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Copy this built-in problem, with its data files.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files of the same names.")] = False,
) -> None:
    """Write a commented problem file to start from.

    Example: pinnsmith init rod.toml --from plate
    """
    from solvers.io.atomic import check_writable, write_file
    from solvers.problem.catalogue import built_in, starter

    if like is None and str(file) in built_in():
        like = str(file)
    file = file if file.suffix or file.is_dir() else file.with_suffix(".toml")
    check_writable(file, overwrite, file=True)
    files = starter(file, like)
    for path in files:
        check_writable(path, overwrite, file=True)
    for path, text in files.items():
        write_file(path, text.encode(), overwrite)
        print(path)
