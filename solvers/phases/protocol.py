"""What every phase is given, and what it gives back."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from torch import Tensor

from solvers.loss.loss import Loss
from solvers.recipe import Recipe

_UPDATES_KEPT = 200
_LONGEST_STEP = 0.4


@dataclass(frozen=True)
class Step:
    weights: Tensor
    loss: float
    redraw: bool = False
    """Asks the loop to score these weights and to draw new points before the next step."""


@dataclass
class Context:
    """What outlives a phase."""

    recipe: Recipe
    note: Callable[..., dict[str, float | str]]
    """Adds an event to the history: its kind, then its details by name, which it returns for updating."""
    last: bool = True
    """No phase follows, so there is nobody to hand a plateau to."""
    updates: deque[Tensor] = field(default_factory=lambda: deque(maxlen=_UPDATES_KEPT))
    plateau: bool = False
    damping: float = 1e-4
    held_steps: int = 0
    """For this many more steps, Gauss-Newton leaves the inferred constants where they are."""


def iterations_a_step(loss: Loss, most: int) -> int:
    """A step of a gradient method is several iterations, but not so many that it overruns a budget."""
    return max(1, min(most, int(_LONGEST_STEP / (2 * loss.batch.pass_cost))))


Phase = Callable[[Loss, Tensor, Context], Iterator[Step]]
"""Yields steps from the given weights, and returns when it has nothing more to give."""
