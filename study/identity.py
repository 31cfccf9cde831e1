"""Creates a study, or makes sure that the one of that name is a study of the same thing."""

import hashlib
import json
import tomllib
from dataclasses import asdict

import optuna
from optuna.storages import RDBStorage

from solvers.errors import InputError
from solvers.problem.problem import Source
from study.space import SPACES, Space
from study.store.records import SETTINGS, Settings, settings_of
from study.store.storage import exclusive

LONGEST_NAME = 200
UNKNOWN = "unknown"
_HINT = "Resume it as it was begun, or give --study another name."


def fingerprint(source: Source) -> str:
    """Changes with what the problem's files say, but not with their comments, spacing or line ends."""
    files = {name: text.lstrip("\ufeff").split() for name, text in source.files.items()}
    stated = [tomllib.loads(source.text.lstrip("\ufeff")), files]
    return hashlib.sha256(json.dumps(stated, default=str).encode()).hexdigest()


def space_as_begun(storage: RDBStorage, name: str, space: Space) -> Space:
    """A built-in space may change between releases, and a study keeps the one that it began with."""
    if space is SPACES.get(space.name) and name in optuna.get_all_study_names(storage):
        stored = settings_of(optuna.load_study(study_name=name, storage=storage))
        if stored is not None and stored.space["name"] == space.name:
            return space if stored.space == space.as_json() else Space.from_json(stored.space)
    return space


def existing_study(storage: RDBStorage, name: str, wanted: Settings) -> optuna.Study | None:
    """The study to resume, if there is one. Writes nothing."""
    if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
        raise InputError(f"a study's name has 1 to {LONGEST_NAME} printable characters", key="--study")
    if name not in optuna.get_all_study_names(storage):
        return None
    study = optuna.load_study(study_name=name, storage=storage)
    stored = settings_of(study)
    if stored is None:
        if study.get_trials(deepcopy=False) or study.directions != [optuna.study.StudyDirection.MINIMIZE]:
            raise InputError(f"the study {name!r} was written by another program", hint="Give --study another name.")
        return None
    if difference := _difference(stored, wanted):
        raise InputError(f"the study {name!r} was begun with {difference}", hint=_HINT)
    return study


def _difference(stored: Settings, wanted: Settings) -> str | None:
    if stored.fingerprint != wanted.fingerprint:
        return f"another problem ({stored.problem}, as its files were then)"
    begun, asked = Space.from_json(stored.space), Space.from_json(wanted.space)
    if (begun.base, begun.knobs) != (asked.base, asked.knobs):
        return f"another space ({stored.space['name']}, as it was then)"
    for name in ("budget", "seed", "scoring"):
        if getattr(wanted, name) not in (getattr(stored, name), UNKNOWN):
            return f"{name} {getattr(stored, name)}, not {getattr(wanted, name)}"
    return None


def ensure_study(storage: RDBStorage, name: str, wanted: Settings) -> None:
    with exclusive(storage.engine):
        if existing_study(storage, name, wanted) is None:
            study = optuna.create_study(storage=storage, study_name=name, direction="minimize", load_if_exists=True)
            study.set_user_attr(SETTINGS, asdict(wanted))
