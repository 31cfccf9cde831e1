"""What a run has spent, against what it may."""

import math
import time

from solvers.compute.work import Meter
from solvers.progress import Budget


class Clock(Meter):
    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self.budget = budget
        self._started = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def used(self, ahead: float = 0.0) -> float:
        """The share of the budget that is gone, or will be `ahead` seconds from now."""
        return max(
            self.work / (self.budget.work or math.inf), (self.seconds + ahead) / (self.budget.seconds or math.inf)
        )

    def work_left(self) -> float:
        """On a budget of seconds, at the pace so far."""
        return self.work * max(0.0, 1 / self.used() - 1) if self.used() else math.inf
