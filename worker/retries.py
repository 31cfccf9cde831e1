"""Runs a list of jobs to the end, retrying those that are lost."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from study.errors import ServiceError, UnfitCode
from study.store.ledger import ATTEMPTS
from worker.messages import Outcome
from worker.pool import Job, Pool

_log = logging.getLogger("pinnsmith")


def run_batch(pool: Pool, jobs: Sequence[Job]) -> Iterator[tuple[int, Outcome]]:
    """Each job's index and outcome, once, as they end. An outcome is a failure only after the last attempt."""
    waiting = {pool.submit(job): index for index, job in enumerate(jobs)}
    failures: Counter[int] = Counter()
    while waiting:
        for outcome in pool.outcomes(timeout=1):
            if (index := waiting.pop(outcome.key, None)) is None:
                continue
            if isinstance(outcome.error, UnfitCode):
                raise outcome.error
            if outcome.failure is not None:
                failures[index] += 1
                _log.warning("A run was lost: %s", outcome.failure)
                if failures[index] < ATTEMPTS:
                    waiting[pool.submit(jobs[index])] = index
                    continue
            yield index, outcome


def run_one(pool: Pool, job: Job) -> Any:
    ((_, outcome),) = run_batch(pool, [job])
    if outcome.failure is not None:
        raise ServiceError(f"The workers failed {ATTEMPTS} times: {outcome.failure}")
    return outcome.value
