"""Pictures of what a trial stores."""

from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial

from dashboards.figures.training import Curve, training
from dashboards.picture import Picture
from solvers.progress import History
from study.store import records
from study.store.artifacts import read_artifact


def trial_training(storage: RDBStorage, trial: FrozenTrial, score: str, title: str = "Training") -> Picture | None:
    """None for a trial that kept no history."""
    stored = records.CURVE in trial.user_attrs and read_artifact(storage, trial, records.HISTORY)
    if not stored:
        return None
    return training(Curve(History.from_bytes(stored).records, trial.user_attrs[records.CURVE], score), title)
