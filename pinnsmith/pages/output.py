"""A solution's directory."""

from pathlib import Path

from pinnsmith.pages.solution import solution_page
from solvers.io.atomic import write_directory
from solvers.solution import Solution


def write_solution(solution: Solution, directory: str | Path, overwrite: bool = False) -> None:
    write_directory(directory, solution.files() | {"report.html": solution_page(solution).encode()}, overwrite)
