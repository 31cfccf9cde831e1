"""One pass over all the cells: window after window through time, or all at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from torch import Tensor

from solvers.cells import starts
from solvers.cells.basis import Basis
from solvers.cells.laws import Laws
from solvers.cells.marking import marked
from solvers.cells.mesh.layout import Layout
from solvers.cells.mesh.mesh import Mesh
from solvers.cells.mesh.outlines import Outlines
from solvers.cells.mesh.tree import Indices
from solvers.cells.modes import Examination
from solvers.cells.outcome import Outcome, outcome_of
from solvers.cells.patchwork import Patchwork
from solvers.cells.system.condensed import Unsolvable
from solvers.cells.system.newton import Solved, newton
from solvers.cells.system.window import Window
from solvers.compute.work import Meter
from solvers.problem.problem import Array

_CELLS_A_WINDOW, _ENTRIES_A_WINDOW = 96, 500_000
_MOST_CUTS, _MOST_REPEATS = 40, 5
_RELIABLE, _TOO_ROUGH = 0.2, 0.03
_MOST_SETBACKS, _LONGER, _SHORTER = 3, 2.0, 0.3


@dataclass(frozen=True)
class Swept:
    layout: Layout
    outcome: Outcome
    finished: bool
    reach: float
    """The share of the time range that it covers, or of the nonlinear terms that are switched on."""
    stride: float = 1.0
    """How much more of those terms to try next."""
    reliable_until: float = np.nan
    """The time up to which it is good enough for the next pass to start from."""
    examination: Examination | None = None
    """Of its last window."""


@dataclass
class Sweeper:
    laws: Laws
    basis: Basis
    rest: Array
    scales: Array
    constants: tuple[float, ...]
    meter: Meter
    check_budget: Callable[[], None]
    rng: np.random.Generator
    guess: starts.Guess | None = None

    @cached_property
    def outlines(self) -> Outlines:
        return Outlines(self.laws.problem)

    @cached_property
    def _eased(self) -> Laws:
        return replace(self.laws, rest=tuple(self.rest.tolist()))

    def patchwork(self, outcome: Outcome) -> Patchwork:
        return Patchwork(self.outlines, outcome.parts, self.basis, outcome.weights)

    def sweep(self, layout: Layout, last: Swept | None) -> Swept:
        """Raises `Unsolvable` if it gets nowhere."""
        return self._at_once(layout, last) if layout.time is None else self._marched(layout, last)

    def _at_once(self, layout: Layout, last: Swept | None) -> Swept:
        """Where Newton's method fails, switch the nonlinear terms on gradually, as far as these cells can follow."""
        mesh = self._mesh(layout, layout.tree.leaves)
        reached, stride = (last.reach, last.stride) if last else (0.0, 1.0)
        solved, setbacks = None, 0
        while solved is None or (reached < 1 and setbacks < _MOST_SETBACKS):
            share = min(1.0, reached + stride) if setbacks < _MOST_SETBACKS else reached * (setbacks == _MOST_SETBACKS)
            window = Window(mesh, self.laws if share == 1 else self._eased, self.basis, None, self.meter, share)
            if solved:
                weights = solved.weights
            elif last and self.laws.nonlinear and share:
                weights = starts.carried(window, self.patchwork(last.outcome))
            else:
                weights = starts.stated(window, self.rest, self.guess)
            try:
                solved = self._newton(window, weights, None)
                reached, stride = share, stride * _LONGER
            except Unsolvable:
                if not share or not self.laws.nonlinear:
                    raise
                reached = reached if reached < share else share / 2
                setbacks, stride = setbacks + 1, (share - reached) * _SHORTER
        outcome, examination = outcome_of(solved, None, self.constants, self.rng)
        return Swept(layout, outcome, reached == 1, reached, stride, examination=examination)

    def _marched(self, layout: Layout, last: Swept | None) -> Swept:
        """Nothing is built on a window that fails or is too rough: it is cut in two, or gets more cells."""
        direction, done, cuts, repeats = self.laws.direction, list[Outcome](), 0, 0
        first, end = layout.stops[::direction][0], layout.stops[::direction][-1]
        now = reliable_until = first
        while now != end and cuts < _MOST_CUTS:
            nearest = next(stop for stop in layout.stops[::direction] if (stop - now) * direction > 0)
            warm = last if last and (last.reliable_until - nearest) * direction >= 0 else None
            stop = nearest if cuts or repeats else self._farthest(layout, now, nearest, warm)
            earlier = done[-1] if done else None
            mesh = self._mesh(layout, layout.within(now, stop))
            window = Window(mesh, self.laws, self.basis, earlier.parts if earlier else None, self.meter)
            found = self._solved(window, warm, earlier, now)
            if found is None:
                cuts += 1
                layout = layout.stopped_at([(now + stop) / 2]) if stop == nearest else layout
                continue
            outcome, examination = found
            shares = outcome.volumes / outcome.volumes.sum()
            if self.laws.nonlinear and repeats < _MOST_REPEATS and shares @ outcome.misses > _TOO_ROUGH**2:
                scales = np.where(self.laws.continuous, self.scales, np.inf)
                layout, repeats = (
                    layout.refined(*marked(layout, outcome, self.basis, scales, 2 * len(shares)), (now, end)),
                    repeats + 1,
                )
                continue
            if reliable_until == now and (shares @ outcome.error_squares < (_RELIABLE * self.scales) ** 2).all():
                reliable_until = stop
            done.append(outcome)
            now, cuts, repeats = stop, 0, 0
        if not done:
            raise Unsolvable
        reach = (now - first) / (end - first)
        return Swept(
            layout,
            Outcome.joined(layout.tree, done),
            now == end,
            reach,
            reliable_until=reliable_until,
            examination=examination,
        )

    def _farthest(self, layout: Layout, now: float, nearest: float, warm: Swept | None) -> float:
        """Spans with few cells are solved together, but never across a jump, which would reach back in time."""
        direction = self.laws.direction
        if self.laws.nonlinear and not warm:
            return nearest
        limit = next(stop for stop in layout.breaks[::direction] if (stop - now) * direction > 0)
        times = np.sort(layout.tree.middle[layout.within(now, limit), layout.time] * direction)
        room = min(_CELLS_A_WINDOW, _ENTRIES_A_WINDOW // (len(self.basis) * len(self.laws.orders)) ** 2)
        limits = [limit * direction, *times[room : room + 1]]
        limits += [warm.reliable_until * direction] if warm and self.laws.nonlinear else []
        return direction * max(
            nearest * direction, *(each * direction for each in layout.stops if each * direction <= min(limits))
        )

    def _solved(
        self, window: Window, warm: Swept | None, earlier: Outcome | None, now: float
    ) -> tuple[Outcome, Examination] | None:
        for weights in self._starts(window, warm, earlier, now):
            try:
                return outcome_of(self._newton(window, weights, earlier), earlier, self.constants, self.rng)
            except Unsolvable:
                continue
        return None

    def _starts(self, window: Window, warm: Swept | None, earlier: Outcome | None, now: float) -> Iterator[Tensor]:
        if warm and self.laws.nonlinear:
            yield starts.carried(window, self.patchwork(warm.outcome))
        if earlier is None or not self.laws.nonlinear:
            yield starts.stated(window, self.rest)
        else:
            thinnest = earlier.parts.half[:, self.laws.problem.time].min()
            yield starts.carried(window, self.patchwork(earlier), now - 1e-5 * thinnest * self.laws.direction)

    def _mesh(self, layout: Layout, leaves: Indices) -> Mesh:
        self.check_budget()
        return Mesh(self.outlines, layout.tree, leaves, self.basis.degree + 1, list(layout.coupled))

    def _newton(self, window: Window, weights: Tensor, earlier: Outcome | None) -> Solved:
        before = earlier.weights if earlier else None
        return newton(window, weights, before, self.constants, self.scales, self.check_budget)
