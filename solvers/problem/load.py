"""Problems from files, from the catalogue, from dictionaries, or from their stored source."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import sympy

from solvers.errors import InputError
from solvers.io.textfile import located, parse_toml, read_text
from solvers.io.workbook import table_text
from solvers.problem.algebra.calculus import finish
from solvers.problem.algebra.complexes import real
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.algebra.symbols import nonlocals_in
from solvers.problem.algebra.tensors import scalar
from solvers.problem.catalogue import built_in
from solvers.problem.checks import checked
from solvers.problem.dictionaries import as_text
from solvers.problem.geometry.meshes.reading import mesh_text
from solvers.problem.overrides import with_constants
from solvers.problem.problem import Problem, Source
from solvers.problem.reading.build import build, open_scope
from solvers.problem.reading.data.laws import read_laws
from solvers.problem.reading.schema import ProblemFile, validate

Statement = str | Path | Mapping[str, Any] | Problem


def load_problem(problem: Statement, constants: Mapping[str, Any] | None = None) -> Problem:
    """A problem file, a built-in problem's name or a dictionary with a file's keys; read and checked."""
    if isinstance(problem, Problem) and constants is None:
        return problem
    with located(file=problem if isinstance(problem, str | os.PathLike) else None):
        source = problem.source if isinstance(problem, Problem) else read_source(problem)
        source = source if constants is None else with_constants(source, constants)
        return problem if isinstance(problem, Problem) and source is problem.source else _parse(source)


def parse_problem(source: Source, check: bool = True) -> Problem:
    """Without `check` it is only read, so that a stored model outlives the checks that it once passed."""
    with located(file=source.name):
        return _parse(source, check)


def read_source(problem: str | Path | Mapping[str, Any]) -> Source:
    """The files that a dictionary names are looked for from the working directory."""
    if isinstance(problem, Mapping):
        (text, files), name, folder = as_text(problem), "problem", Path()
        file = validate(parse_toml(text))
    else:
        path = _find(problem)
        text, files, name, folder = read_text(path), {}, path.stem, path.parent
        with located(file=problem):
            file = validate(parse_toml(text))
    for sheet in file.sheets:
        if sheet.key not in files:
            files[sheet.key] = table_text(_beside(folder, sheet.file), sheet.sheet)
    return Source(name, text, files | {mesh: mesh_text(_beside(folder, mesh)) for mesh in _meshes(file)})


def input_files(problem: Statement) -> list[Path]:
    """The problem's own file and those that it names."""
    if isinstance(problem, Problem):
        return []
    if isinstance(problem, Mapping):
        text, frames = as_text(problem)
        return [_beside(Path(), name) for name in _named(validate(parse_toml(text))) if name not in frames]
    path = _find(problem)
    with located(file=problem):
        return [path, *(_beside(path.parent, name) for name in _named(validate(parse_toml(read_text(path)))))]


def expression_of(problem: Problem, text: str) -> sympy.Expr:
    """Any expression in the problem's names that has a value at each point, finished and choosing by position."""
    file = validate(parse_toml(problem.source.text))
    scope, _, _ = open_scope(file, problem.source, read_laws(file, problem.source.files)[0])
    with located(key=repr(text)):
        expression = scope.fields.reduced(finish(real(scalar(scope.expression(text)), "it")))
        if nonlocals_in(expression) or any(symbol.name.startswith("normal") for symbol in expression.free_symbols):
            raise InputError("it needs more than the fields at one point", hint="Put it in the problem's [outputs].")
    return expression


def _named(file: ProblemFile) -> list[str]:
    return [*(sheet.file for sheet in file.sheets), *_meshes(file)]


def _meshes(file: ProblemFile) -> list[str]:
    return list(dict.fromkeys(name for entry in file.shapes.values() for name in entry.files()))


def _beside(folder: Path, name: str) -> Path:
    return folder / name.replace("\\", "/")


def _find(problem: str | Path) -> Path:
    if not isinstance(problem, str | os.PathLike):
        raise InputError(f"a problem is a file's path, a built-in name or a dictionary, not {type(problem).__name__}")
    path, catalogue = Path(problem), built_in()
    name = str(problem).lower().replace("_", "-")
    try:
        if path.is_file() or (path.exists() and not path.is_dir()):
            return path
    except OSError as error:
        raise InputError(str(error.strerror), problem) from None
    if name in catalogue:
        return catalogue[name]
    nearby = [str(other) for other in path.parent.glob("*.toml")]
    hint = did_you_mean(str(problem), [*nearby, *catalogue]) or "`pinnsmith problems` lists the built-in ones."
    raise InputError("there is no such problem file or built-in problem", problem, hint=hint)


def _parse(source: Source, check: bool = True) -> Problem:
    try:
        problem = build(validate(parse_toml(source.text)), source)
        return checked(problem) if check else problem
    except RecursionError:
        raise InputError("with its definitions put in, an expression is nested too deeply") from None
