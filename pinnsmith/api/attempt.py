"""One training and its verdict. Whatever ends them early, the best model so far is kept, untrusted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pinnsmith.api.solution import Solution
from pinnsmith.terminal.training import training_display
from solvers.assessment import failure, unjudged
from solvers.model.model import Model
from solvers.progress import History, Record
from solvers.recipe import Recipe
from solvers.training.train import Run
from solvers.training.trainer import Watch

_MOST_RECORDS = 4000


@dataclass
class Attempt:
    recipe: Recipe
    seed: int
    progress: bool
    path: str | None
    """The problem as the user named it, for the commands that the verdict advises."""
    interrupted: bool = False
    finished: bool = False
    _model: Model | None = None
    _history: History = field(default_factory=History)
    _facts: dict[str, Any] = field(default_factory=dict)

    def run(self, train: Callable[[Watch], Run], judging_seconds: float | None) -> Solution:
        """Raises only if there is no model yet."""
        step = "Training"
        try:
            with training_display(quiet=not self.progress) as show:
                run = train(partial(self._watch, show))
            step, self._model, self._history = "Judging the answer", run.model, run.history
            self._facts = {"status": run.status, "seconds": run.seconds, "work": run.work, "seed": self.seed}
            solution = Solution.assess(
                run.model, run.history, self.recipe, self._facts, judging_seconds, run.estimate, self.path
            )
            self.finished = True
            return solution
        except (KeyboardInterrupt, Exception) as error:
            if self._model is None:
                raise
            if isinstance(error, KeyboardInterrupt):
                self.interrupted, signal = True, str(error).replace("SIGINT", "") or "Ctrl-C"
                status, cause = "interrupted", f"{step} was interrupted by {signal}."
            else:
                status, cause = "failed", failure(step, error)
        advice = "This is the best model so far, and it has not been judged. To go on from it, use solve --from."
        result = unjudged(self._model, f"{cause} {advice}") | self._facts | {"status": status}
        return Solution(self._model, result, self._history, self.recipe)

    def _watch(self, show: Watch, record: Record, current: Callable[[], Model]) -> None:
        # Taken between steps: in the middle of one, the trainer's own state may be half changed.
        self._facts = {"seconds": record.seconds, "work": record.work, "seed": self.seed}
        self._model, records = current(), self._history.records
        records.append(record)
        if len(records) > _MOST_RECORDS:
            del records[1:-1:2]
        show(record, current)
