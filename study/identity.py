"""Creates a study, or makes sure that the one of that name is a study of the same thing."""

import hashlib
import logging
import tomllib
import warnings
from collections.abc import Callable
from dataclasses import asdict
from itertools import count

import optuna
from optuna.exceptions import ExperimentalWarning
from optuna.storages import RDBStorage
from optuna.study import StudyDirection

from solvers.errors import InputError
from solvers.io.textfile import parse_toml
from solvers.problem.problem import Source
from study.built_in_spaces import SPACES
from study.digests import digest
from study.space import Space
from study.store import records
from study.store.records import CodeSettings, Settings, code_settings_of, settings_of
from study.store.storage import exclusive

LONGEST_NAME = 200
UNKNOWN = "unknown"
Wanted = Settings | CodeSettings
_log = logging.getLogger("pinnsmith")


class _Taken(InputError):
    """The name belongs to a study of something else."""


def fingerprint(*sources: Source) -> str:
    """Changes with what the problems' files say, but not with their comments, spacing or line ends."""
    files = [{name: _rows(content) for name, content in source.files.items()} for source in sources]
    return digest([[parse_toml(source.text) for source in sources], files])


def first_fingerprint(source: Source) -> str:
    """As studies of format 1 hold it: of strict TOML, and blind to which cell of a tab-separated row is empty."""
    files = {name: _plain(content).lstrip("\ufeff").split() for name, content in source.files.items()}
    try:
        return digest([tomllib.loads(source.text.lstrip("\ufeff")), files])
    except tomllib.TOMLDecodeError:
        return digest([parse_toml(source.text), files])


def _rows(content: str | bytes) -> list[list[list[str]]]:
    lines = filter(str.strip, _plain(content).lstrip("\ufeff").splitlines())
    return [[cell.split() for cell in line.rstrip().split("\t")] for line in lines]


def _plain(content: str | bytes) -> str:
    return content if isinstance(content, str) else hashlib.sha256(content).hexdigest()


def space_as_begun(stored: Settings | None, space: Space) -> Space:
    """A built-in space may change between releases, and a study keeps the one that it began with."""
    if space is SPACES.get(space.name) and stored is not None and stored.space["name"] == space.name:
        begun = Space.from_json(stored.space)
        return space if (begun.base, begun.knobs) == (space.base, space.knobs) else begun
    return space


def stored_study(storage: RDBStorage, name: str) -> optuna.Study | None:
    if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
        raise InputError(f"a study's name has 1 to {LONGEST_NAME} printable characters", key="--study")
    return optuna.Study(name, storage) if name in optuna.get_all_study_names(storage) else None


def fitting_name(storage: RDBStorage, name: str, wanted: Callable[[str], Wanted]) -> str:
    """The first of NAME, NAME-2, NAME-3... that is free or a study of the same thing, given the settings for a name."""
    obstacle = None
    for number in count(1):
        candidate = name if number == 1 else f"{name}-{number}"
        try:
            study = existing_study(storage, candidate, wanted(candidate))
        except _Taken as error:
            obstacle = obstacle or error.cause
        else:
            if obstacle:
                _log.warning("%s the study %r, since %s.", "Resuming" if study else "Beginning", candidate, obstacle)
            break
    return candidate


def existing_study(storage: RDBStorage, name: str, wanted: Wanted) -> optuna.Study | None:
    """The study to resume, if there is one. Writes nothing."""
    if (study := stored_study(storage, name)) is None:
        return None
    stored = settings_of(study) or code_settings_of(study)
    if stored is None:
        if study.get_trials(deepcopy=False) or [way.name.lower() for way in study.directions] != wanted.directions:
            raise _Taken(f"the study {name!r} was written by another program", hint="Give --study another name.")
        return None
    if difference := _difference(stored, wanted):
        hint = "Resume it as it was begun, or give --study another name."
        raise _Taken(f"the study {name!r} was begun with {difference}", hint=hint)
    return study


def _difference(stored: Wanted, wanted: Wanted) -> str | None:
    if isinstance(stored, CodeSettings):
        if stored.fingerprint != wanted.fingerprint:
            return f"other code ({stored.function}, as it was then)"
        return _first_unequal(stored, wanted, "directions", "seed")
    if not isinstance(wanted, Settings) or stored.fingerprint != wanted.fingerprint:
        return f"another problem ({stored.problem}, as its files and constants were then)"
    begun, asked = Space.from_json(stored.space), Space.from_json(wanted.space)
    if (begun.base, begun.knobs) != (asked.base, asked.knobs):
        return f"another space ({stored.space['name']}, as it was then)"
    if stored.space.get("code", {}) != wanted.space["code"]:
        return f"other code ({', '.join(wanted.space['code'])}, as it was then)"
    return _first_unequal(stored, wanted, "budget", "seed", "objectives", "scoring")


def _first_unequal(stored: Wanted, wanted: Wanted, *names: str) -> str | None:
    for name in names:
        then, now = (getattr(settings, name) for settings in (stored, wanted))
        if now not in (then, UNKNOWN):
            then, now = (",".join(value) if isinstance(value, list) else value for value in (then, now))
            return f"{name} {then}, not {now}"
    return None


def ensure_study(storage: RDBStorage, name: str, wanted: Wanted) -> None:
    with exclusive(storage.engine):
        if existing_study(storage, name, wanted) is not None:
            return
        directions = [StudyDirection[way.upper()] for way in wanted.directions]
        study = optuna.create_study(storage=storage, study_name=name, directions=directions, load_if_exists=True)
        if isinstance(wanted, Settings):
            with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                study.set_metric_names([f"log10 {each}" for each in wanted.objective_names])
        study.set_user_attr(records.SETTINGS if isinstance(wanted, Settings) else records.CODE, asdict(wanted))
