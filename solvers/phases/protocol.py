"""What every phase is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from solvers.loss.loss import Loss

_LONGEST_STEP = 0.4


@dataclass(frozen=True)
class Step:
    weights: Tensor
    loss: float
    redraw: bool = False
    """Asks the loop to score these weights and to draw new points before the next step."""
    updates: Sequence[Tensor] = ()
    """A gradient method's latest changes of the weights."""
    plateau: bool = False
    """Whether those have stopped lowering the loss."""


@dataclass(frozen=True)
class Stage:
    """Where a phase stands in its run."""

    note: Callable[..., dict[str, float | str]] = lambda kind, **details: details
    """Adds an event to the history: its kind, then its details by name, which it returns for updating."""
    progress: Callable[[], float] = lambda: 0.0
    """How much of the phase's share of the budget is used."""
    last: bool = True
    """No phase follows, so there is nobody to hand a plateau to."""
    plateau: Sequence[Tensor] = ()
    """The updates that led an earlier phase onto a plateau, if it met one."""


class Phase(Protocol):
    """A dataclass whose fields are its options. Those that a recipe also has default to the recipe's.

    Each window has its own, so what a phase keeps on itself outlives a change of the loss or of the network.
    """

    def steps(self, loss: Loss, weights: Tensor, stage: Stage) -> Iterator[Step]:
        """Steps from these weights, which it leaves alone. It returns when it has nothing more to give."""


def iterations_a_step(loss: Loss, most: int) -> int:
    """A step of a gradient method is several iterations, but not so many that it overruns a budget."""
    return max(1, min(most, int(_LONGEST_STEP / (2 * loss.batch.pass_cost))))
