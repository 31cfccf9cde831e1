"""All that a worker needs to know of a search."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import optuna
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from sqlalchemy.engine import URL

from study.store.ledger import Ending, Ledger


class Subject(Protocol):
    """What a search tunes: recipes for problem files, or a user's own function. Travels to the workers by pickle."""

    def sampler(self, study_seed: int, number: int) -> BaseSampler:
        """The sampler for the trial of this number."""

    def run(self, trial: optuna.Trial, seed: int, device: str) -> Ending:
        """Draw the trial's hyperparameters and evaluate them."""


@dataclass(frozen=True)
class Timing:
    grace: int
    """Seconds of silence after which a worker is given up."""
    outage: float = 600
    """Seconds for which an absent database is waited for."""


@dataclass(frozen=True)
class Plan:
    """A process keeps one, and with it one connection."""

    url: URL
    name: str
    subject: Subject
    trials: int
    seed: int
    timing: Timing

    @cached_property
    def ledger(self) -> Ledger:
        # A worker that has never reached the database gives up sooner: its address may be wrong from there.
        ledger = Ledger(self.url, self.timing.grace, outage=self.timing.grace)
        ledger.retry.seconds = self.timing.outage
        return ledger

    @cached_property
    def storage(self) -> BaseStorage:
        """Remembers finished trials, which would otherwise be read again for each new one."""
        return optuna.storages.get_storage(self.ledger)
