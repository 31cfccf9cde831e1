"""Ray Tune as the scheduler alone: one Tune trial for each job, on actors that stay warm."""

import math
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from worker.actor import Worker
from worker.cards import WorkerResources, live_nodes
from worker.environment import given_home
from worker.messages import MOST_WORKERS, Outcome, SchedulerMessage

_UNATTENDED_SECONDS = 90
_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",  # the study's database is the only record
    "TUNE_MAX_PENDING_TRIALS_PG": str(MOST_WORKERS),
    "TUNE_FORCE_TRIAL_CLEANUP_S": "5",
}


def run_jobs(
    context: bytes,
    jobs: "queue.Queue[tuple[str, bytes]]",
    send: Callable[[Outcome | SchedulerMessage], None],
    closed: threading.Event,
    needs: WorkerResources,
    pinned: dict[str, float],
    grace: float,
) -> None:
    """Leaves by an exception, once `closed` is set. `pinned` are further resources that every worker asks for."""

    def resources(config: dict[str, Any]) -> tune.PlacementGroupFactory:
        return tune.PlacementGroupFactory([{"CPU": 1, "GPU": 0 if config["device"] == "cpu" else needs.share} | pinned])

    os.environ.update(_SETTINGS)
    source = _JobSource(jobs, closed, needs)
    worker = tune.with_parameters(Worker, packed=context, pulse=grace / 10, share=needs.share)
    tune.Tuner(
        tune.with_resources(worker, resources),
        tune_config=tune.TuneConfig(
            num_samples=-1,
            search_alg=source,
            scheduler=_NewestFirst(source.live),
            reuse_actors=True,
            trial_dirname_creator=lambda _: "job",
        ),
        run_config=tune.RunConfig(
            storage_path=str(given_home() / "tune"),
            verbose=0,
            callbacks=[_Watch(source.live, send, closed, grace)],
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        ),
    ).fit()


class _Unsaved:
    """Tune pickles its parts to resume from, which is never done here."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def __deepcopy__(self, _: object) -> Any:
        return self


class _JobSource(_Unsaved, Searcher):
    def __init__(self, jobs: "queue.Queue[tuple[str, bytes]]", closed: threading.Event, needs: WorkerResources) -> None:
        super().__init__()
        self.jobs, self.closed, self.needs = jobs, closed, needs
        self.live: set[str] = set()
        self._on_gpus: set[str] = set()
        self._total = self._gpu_seats = 0
        self._counted = -math.inf

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        while len(self.live) < self._capacity():
            try:
                # With nothing running, Tune would sleep for a second between questions.
                key, job = self.jobs.get(block=not self.live, timeout=0.1)
            except queue.Empty:
                if self.closed.is_set():
                    raise EOFError from None
                if self.live:
                    break
            else:
                self.live.add(trial_id)
                return {"key": key, "job": job, "device": self._device(trial_id)}
        return None

    def _device(self, trial_id: str) -> str:
        """The cards are filled first, so that workers without one do not take the cores beside them."""
        self._on_gpus &= self.live
        if not self.needs.share or (self.needs.mixed and len(self._on_gpus) >= self._gpu_seats):
            return "cpu"
        self._on_gpus.add(trial_id)
        return self.needs.gpu_device

    def _capacity(self) -> int:
        """One more than fits: the job that waits prompts an autoscaler to add a node.

        Not so among workers of two kinds, where it would take the core of a GPU's worker that is being replaced.
        """
        if time.monotonic() > self._counted + 1:
            (self._total, self._gpu_seats), self._counted = self.needs.seats(live_nodes()), time.monotonic()
        return max(self._total, 1) if self.needs.mixed else self.needs.limit or self._total + 1

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The watch keeps `live`."""

    def save(self, checkpoint_path: str) -> None:
        """Nothing to keep."""


class _NewestFirst(_Unsaved, FIFOScheduler):
    """A freed actor goes to the newest job. An older one's own actor is still starting, and Tune would discard it."""

    def __init__(self, live: set[str]) -> None:
        super().__init__()
        self.live = live

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        waiting = (trial for trial in reversed(tune_controller.get_trials()) if trial.status == Trial.PENDING)
        return next(waiting, None) if self.live else None


class _Watch(_Unsaved, tune.Callback):
    """Tells how each job ended, once, and kills workers that have fallen silent."""

    def __init__(
        self, live: set[str], send: Callable[[Outcome | SchedulerMessage], None], closed: threading.Event, grace: float
    ) -> None:
        self.live, self.send, self.closed, self.grace = live, send, closed, grace
        self.silence: dict[str, float] = {}
        self.looked, self.unattended = time.monotonic(), 0.0
        self.busy = False

    def on_trial_result(self, iteration: int, trials: list[Trial], trial: Trial, result: dict, **_: Any) -> None:
        self.silence[trial.trial_id] = self.unattended = 0
        self.busy = True
        if "outcome" in result:
            self._end(trial, result.pop("outcome"))

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        self._end(trial, Outcome(trial.config["key"], failure=_cause(trial)))

    def on_step_begin(self, iteration: int, trials: list[Trial], **_: Any) -> None:
        if self.closed.is_set():
            raise EOFError
        # Tune takes one message a step. While it has a backlog, a worker may have spoken without being heard.
        busy, self.busy = self.busy, False
        if busy or time.monotonic() < self.looked + 0.5:
            return
        # Time during which this process itself stood still is not held against the workers.
        passed, self.looked = min(time.monotonic() - self.looked, 1), time.monotonic()
        self.unattended += passed
        if self.unattended > max(_UNATTENDED_SECONDS, self.grace):
            self.send(
                SchedulerMessage("note", "Work is waiting, but Ray has started no worker. Is a node alive and free?")
            )
            self.unattended = -math.inf
        for trial in trials:
            if trial.trial_id in self.live and (actor := trial.temporary_state.ray_actor) is not None:
                self.silence[trial.trial_id] = self.silence.get(trial.trial_id, 0) + passed
                if self.silence[trial.trial_id] > self.grace:
                    ray.kill(actor)
                    self._end(trial, Outcome(trial.config["key"], failure=f"the worker was silent for {self.grace} s"))

    def _end(self, trial: Trial, outcome: Outcome) -> None:
        self.silence.pop(trial.trial_id, None)
        if trial.trial_id in self.live:
            self.live.remove(trial.trial_id)
            self.send(outcome)


def _cause(trial: Trial) -> str:
    if not trial.pickled_error_file:
        return "Ray lost the worker"
    error = pickle.loads(Path(trial.pickled_error_file).read_bytes())
    text = str(error)
    if "low on memory" in text:
        return "the worker's machine ran out of memory"
    if isinstance(error, ray.exceptions.RayActorError) and not error.actor_init_failed:
        return "the worker died: it was killed, ran out of memory or lost its node"
    return text.strip().rpartition("\n")[2][:500]
