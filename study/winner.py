"""A study's winner, as it was stored."""

import tomllib
from dataclasses import asdict, dataclass
from typing import Any

import optuna
from optuna.storages import RDBStorage

from solvers.errors import InputError
from solvers.progress import History
from solvers.recipe import Recipe
from study.store import records
from study.store.artifacts import read_artifact


@dataclass(frozen=True)
class Winner:
    model: bytes
    history: History
    recipe: Recipe
    facts: dict[str, Any]
    description: str


def stored_winner(storage: RDBStorage, study: optuna.Study) -> Winner:
    """The confirmed winner or, while there is none, the best trial so far."""
    name, settings = study.study_name, records.settings_of(study)
    if settings is None:
        raise InputError(f"the study {name!r} was written by another program, and holds no models")
    leaders = records.leading(study)
    if not leaders:
        raise InputError(f"no trial of the study {name!r} has succeeded yet", hint="Let `pinnsmith search` run on.")
    rerun = next(iter(records.confirmed(study)), None)
    trial = leaders[0] if rerun is None else next(trial for trial in leaders if trial.number == rerun.number)
    model, history, recipe = (
        read_artifact(storage, trial, filename) for filename in (records.MODEL, records.HISTORY, records.RECIPE)
    )
    if model is None or history is None or recipe is None:
        raise InputError(f"the files of trial {trial.number} have been removed from the study {name!r}")
    facts = {key: trial.user_attrs[key] for key in (records.STATUS, records.WORK, records.SECONDS, records.SEED)}
    origin = {"name": name, "trial": trial.number, "params": trial.params, "scoring": settings.scoring}
    facts["study"] = origin | {"confirmation": rerun and asdict(rerun)}
    score = "residual score" if settings.scoring == "residual" else "error"
    description = f"Trial {trial.number} of {name}: {score} {trial.user_attrs[records.ERROR]:.2e}. "
    if rerun is None:
        description += "It is the best so far, but has not been confirmed on fresh seeds."
    else:
        description += (
            f"On {len(rerun.errors)} fresh seeds: median {rerun.median:.2e}, {rerun.low:.2e} to {rerun.high:.2e}."
        )
    trained_with = Recipe.model_validate(tomllib.loads(recipe.decode()))
    return Winner(model, History.from_bytes(history), trained_with, facts, description)
