"""Summaries of studies that may be running, kept fresh without making a page wait."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

import optuna
from optuna.storages import BaseStorage

from study.report.summary import Summary, summarise

PATIENCE = 4.0
REST = 10
"""A summary is kept this many times as long as it took, so that watching a search takes little from it."""


@dataclass
class _Watched:
    state: object = None
    latest: list[Summary] | None = None
    due: float = 0.0
    job: "Future[None]" = field(default_factory=Future)


class LiveSummaries:
    def __init__(self, storage: BaseStorage) -> None:
        self.storage = storage
        self._pool = ThreadPoolExecutor(1)
        self._watched: dict[tuple[int, str], _Watched] = {}

    def of(self, study_id: int, fresh: bool = False) -> list[Summary] | None:
        """One for each objective; None while the first are being made. `fresh` waits for the study as it is now."""
        name = self.storage.get_study_name_from_id(study_id)
        first = (study_id, name) not in self._watched
        watched = self._watched.setdefault((study_id, name), _Watched())
        if first or fresh or (watched.job.done() and time.monotonic() > watched.due):
            watched.job = self._pool.submit(self._refresh, name, watched)
        job = watched.job
        if wait([job], None if fresh else PATIENCE if watched.latest is None else 0).done:
            job.result()
        return watched.latest

    def _refresh(self, name: str, watched: _Watched) -> None:
        start, study = time.monotonic(), optuna.Study(name, self.storage)
        state = [trial.state for trial in study.get_trials(deepcopy=False)], study.user_attrs
        if state != watched.state:
            watched.latest = [summarise(study, objective) for objective in range(len(study.directions))]
            watched.state, watched.due = state, time.monotonic() + REST * (time.monotonic() - start)
