"""A study's winner, as it was stored."""

import tomllib
from dataclasses import asdict, dataclass
from typing import Any

import optuna
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial

from solvers.errors import InputError
from solvers.progress import History
from solvers.recipe import Recipe
from study.confirmation import describe_reruns
from study.store import records
from study.store.artifacts import read_artifact


@dataclass(frozen=True)
class Winner:
    model: bytes
    history: History
    recipe: Recipe
    facts: dict[str, Any]
    description: str


def stored_winners(storage: RDBStorage, study: optuna.Study) -> dict[str, Winner]:
    """The winner of the reruns or, while there is none, the best trial so far.

    A study of several problems has a model for each, under its name. With one problem, the name is empty.
    """
    name, settings = study.study_name, records.settings_of(study)
    if settings is None:
        origin = "tuned your own function" if records.code_settings_of(study) else "was written by another program"
        hint = "`pinnsmith report` gives its best hyperparameters."
        raise InputError(f"the study {name!r} {origin}, and holds no models", hint=hint)
    leaders = records.leading(study)
    if not leaders:
        raise InputError(f"no trial of the study {name!r} has succeeded yet", hint="Let `pinnsmith search` run on.")
    rerun = next(iter(records.standings(study)), None)
    trial = leaders[0] if rerun is None else next(trial for trial in leaders if trial.number == rerun.number)
    error = trial.user_attrs[records.ERROR]
    confirmed = rerun is not None and not rerun.objection(error)
    about = {"name": name, "trial": trial.number, "params": trial.params, "scoring": settings.scoring}
    about |= {"confirmation": rerun and asdict(rerun), "confirmed": confirmed}
    score = settings.objective_names[0]
    description = f"Trial {trial.number} of {name}: {score} {error:.3g}, {describe_reruns(rerun, error, score)}."
    written = tomllib.loads(_file(storage, trial, records.RECIPE).decode())
    recipe = Recipe.model_validate({"model": "network"} | written)  # the only model before the key existed
    winners = {}
    for problem, measured in trial.user_attrs.get(records.PROBLEMS, {"": trial.user_attrs}).items():
        facts = {key: measured[key] for key in (records.STATUS, records.WORK, records.SECONDS)}
        facts |= {records.SEED: trial.user_attrs[records.SEED], "study": about}
        model, history = (_file(storage, trial, records.filename(f, problem)) for f in (records.MODEL, records.HISTORY))
        winners[problem] = Winner(model, History.from_bytes(history), recipe, facts, description)
    return winners


def stored_models(storage: RDBStorage, trial: FrozenTrial) -> dict[str, bytes]:
    problems = trial.user_attrs.get(records.PROBLEMS, [""])
    return {problem: _file(storage, trial, records.filename(records.MODEL, problem)) for problem in problems}


def _file(storage: RDBStorage, trial: FrozenTrial, filename: str) -> bytes:
    content = read_artifact(storage, trial, filename)
    if content is None:
        raise InputError(f"the files of trial {trial.number} have been removed from the study")
    return content
