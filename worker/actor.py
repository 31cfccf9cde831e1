"""A worker: one Ray actor that runs job after job."""

import pickle
from concurrent.futures import Future, wait
from functools import cached_property
from threading import Thread
from typing import Any

from ray import tune

from study.errors import ServiceError
from worker.messages import Outcome

PULSE_SECONDS = 0.5


class Worker(tune.Trainable):
    """The job runs in a thread, so that `step` keeps answering: silence means frozen or cut off."""

    def setup(self, config: dict[str, Any], packed: bytes = b"", device: str = "cpu") -> None:
        self.packed, self.device = packed, device
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.outcome: Future[Outcome] = Future()
        Thread(target=self._run, args=(new_config["key"], new_config["job"], self.outcome), daemon=True).start()
        return True

    def step(self) -> dict[str, Any]:
        done, _ = wait([self.outcome], PULSE_SECONDS)
        return {"done": True, "outcome": self.outcome.result()} if done else {"done": False}

    @cached_property
    def context(self) -> Any:
        return pickle.loads(self.packed)

    def _run(self, key: str, job: bytes, outcome: "Future[Outcome]") -> None:
        try:
            outcome.set_result(Outcome(key, pickle.loads(job)(self.context, key, self.device)))
        except ServiceError as error:
            outcome.set_result(Outcome(key, loss=str(error), error=error))
        except BaseException as error:
            outcome.set_result(Outcome(key, loss=f"{type(error).__name__}: {error}".strip(": \n")[:500]))
