"""A worker: one Ray actor that runs job after job."""

import gc
import os
import pickle
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any

from ray import tune

from study.devices import SHARE_VARIABLE
from study.errors import DatabaseAway, ServiceError, UnfitCode, one_line
from worker.loading import uncollected
from worker.messages import Outcome


class Worker(tune.Trainable):
    """The job runs in a thread, so that `step` keeps answering: silence means frozen or cut off."""

    def setup(self, config: dict[str, Any], packed: bytes = b"", pulse: float = 1, share: float = 1) -> None:
        if (device := config["device"]) == "cpu":
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Ray does not hide the cards from a worker that holds none
        else:
            os.environ[SHARE_VARIABLE] = str(share)
        # Unpickling loads libraries, which can silence a cold machine for long. Until `setup` ends, that is allowed.
        with uncollected():
            self.context = pickle.loads(packed)
        self.device, self.pulse, self.spoilt = device, pulse, False
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.outcome: Future[Outcome] = Future()
        Thread(target=self._run, args=(new_config["key"], new_config["job"], self.outcome), daemon=True).start()
        return True

    def step(self) -> dict[str, Any]:
        if self.spoilt:
            raise RuntimeError("An error can leave CUDA unusable, so Tune must replace this process.")
        if not wait([self.outcome], self.pulse).done:
            return {"done": False}
        outcome = self.outcome.result()
        self.spoilt = outcome.failure is not None and self.device != "cpu"
        return {"done": not self.spoilt, "outcome": outcome}

    def _run(self, key: str, job: bytes, outcome: "Future[Outcome]") -> None:
        gc.collect()  # the last job's tensors
        try:
            outcome.set_result(Outcome(key, pickle.loads(job)(self.context, key, self.device)))
        except (ServiceError, UnfitCode) as error:
            outcome.set_result(Outcome(key, failure=str(error), error=error, blameless=isinstance(error, DatabaseAway)))
        except BaseException as error:
            outcome.set_result(Outcome(key, failure=one_line(error)))
