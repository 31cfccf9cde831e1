"""The subject of a search on a user's own Optuna objective: each trial calls it, as `study.optimize` would."""

import math
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import cloudpickle
import optuna
from optuna.samplers import BaseSampler
from optuna.trial import TrialState

from study.code.fingerprint import is_installed
from study.code.folder import Folder
from study.code.function import Function, Given, Named
from study.errors import UnfitCode, one_line
from study.plan import Plan
from study.sampling import derived_seed, tpe
from study.store import records
from study.store.ledger import Ending

_OUR_ROOT = Path(__file__).parents[1]


@dataclass
class OwnCode:
    code: Named | Given
    folder: Folder
    directions: list[str]
    pickled_pruner: bytes = field(repr=False)
    """Its class may be the user's own, so it is opened only with their code."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker imports the code as it starts: in its main thread, and while it may stay silent for long."""
        vars(self).update(state)
        self._loaded: Function | UnfitCode
        try:
            self._loaded = self.code.load(self.folder.enter(), self.directions)
            self._pruner = cloudpickle.loads(self.pickled_pruner)
        except UnfitCode as error:
            self._loaded = error
        except (Exception, SystemExit) as error:
            _note_place(error)
            missing = isinstance(error, ModuleNotFoundError)
            hint = "Put that module beside the file, or install it on every worker." if missing else None
            self._loaded = UnfitCode(f"a worker cannot load it: {one_line(error)}", self.code.label, hint=hint)

    def check(self) -> Function:
        if isinstance(self._loaded, UnfitCode):
            raise self._loaded
        return self._loaded

    def sampler(self, study_seed: int, number: int) -> BaseSampler:
        return tpe(derived_seed(study_seed, "sampler", number))

    def run(self, trial: optuna.Trial, seed: int, device: str) -> Ending:
        function, trial.study.pruner = self.check(), self._pruner
        try:
            returned = function(trial)
        except optuna.TrialPruned:
            return _pruned(trial)
        except BaseException as error:
            _note_place(error)
            raise
        values = self._numbers(returned)
        if any(map(math.isnan, values)):
            return Ending(TrialState.FAIL, attributes={records.SETBACKS: ["the objective returned nan"]})
        return Ending(TrialState.COMPLETE, values)

    def _numbers(self, returned: Any) -> list[float]:
        several = isinstance(returned, Sequence) and not isinstance(returned, str)
        try:
            values = [float(value) for value in (returned if several else [returned])]
        except (TypeError, ValueError, RuntimeError):
            raise TypeError(f"the objective returned {returned!r:.80}, which is not a number") from None
        if len(values) != len(self.directions):
            hint = f"Give one for each value, as in --direction {','.join(['minimize'] * len(values))}."
            cause = f"it returned {values}, and the direction is {','.join(self.directions)}"
            raise UnfitCode(cause, self.code.label, hint=hint)
        return values


def check_code(plan: Plan, worker: str, device: str) -> None:
    """A job for a worker, before any study is created."""
    cast(OwnCode, plan.subject).check()


def _pruned(trial: optuna.Trial) -> Ending:
    """Its value is the last that it reported."""
    study_id = trial.storage.get_study_id_from_name(trial.study.study_name)
    stored = trial.storage.get_trial(trial.storage.get_trial_id_from_study_id_trial_number(study_id, trial.number))
    last = math.nan if stored.last_step is None else stored.intermediate_values[stored.last_step]
    return Ending(TrialState.PRUNED, [] if math.isnan(last) else [last])


def _note_place(error: BaseException) -> None:
    """The innermost line of the user's own code, since the traceback stays on the worker."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if not (is_installed(file) or file.is_relative_to(_OUR_ROOT) or file.name.startswith("<frozen")):
            # A function that travelled whole has lost its file's name.
            error.add_note(f"({file.name if file.suffix else frame.name}, line {frame.lineno})")
            return
