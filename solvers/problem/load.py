"""Problems from files, from the catalogue, or from their stored source."""

from pathlib import Path

from solvers.errors import InputError
from solvers.io.textfile import located, parse_toml, read_text
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.catalogue import built_in
from solvers.problem.checks import checked
from solvers.problem.problem import Problem, Source
from solvers.problem.reading.build import build
from solvers.problem.reading.schema import validate

MAX_DATA_BYTES = 200_000_000


def load_problem(problem: str | Path | Problem) -> Problem:
    """A problem file, or else the built-in problem of that name; read and checked."""
    if isinstance(problem, Problem):
        return problem
    with located(file=problem):
        return _parse(read_source(problem))


def parse_problem(source: Source, check: bool = True) -> Problem:
    """Without `check` it is only read, so that a stored model outlives the checks that it once passed."""
    with located(file=source.name):
        return _parse(source, check)


def read_source(problem: str | Path) -> Source:
    path = _find(problem)
    text = read_text(path)
    with located(file=problem):
        file = validate(parse_toml(text))
    names = [name for name in (file.data, file.reference) if name is not None]
    files = {name: read_text(path.parent / name.replace("\\", "/"), MAX_DATA_BYTES) for name in names}
    return Source(path.stem, text, files)


def _find(problem: str | Path) -> Path:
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
        problem = build(validate(parse_toml(source.text)), source, strict=check)
        return checked(problem) if check else problem
    except RecursionError:
        raise InputError("with its definitions put in, an expression is nested too deeply") from None
