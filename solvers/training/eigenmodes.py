"""Training for an eigenvalue problem: find the lowest modes, split the cells that hold their errors, and go again."""

from dataclasses import replace

import numpy as np
import torch

from solvers.cells import starts
from solvers.cells.basis import basis_for
from solvers.cells.laws import Laws
from solvers.cells.mesh.layout import Layout, first_layout
from solvers.cells.mesh.mesh import Mesh
from solvers.cells.mesh.outlines import Outlines
from solvers.cells.patchwork import Patchwork
from solvers.cells.plan import degree_for, obstacle
from solvers.cells.spectrum.search import Search
from solvers.cells.spectrum.shapes import Shape, modes_of, shapes_of
from solvers.cells.system.condensed import Unsolvable
from solvers.cells.system.window import Window
from solvers.errors import InputError
from solvers.model.model import Model
from solvers.problem.pencil import Pencil
from solvers.progress import Status
from solvers.training.growth import Ending
from solvers.training.splitting import OutOfBudget, has_stalled, more_cells
from solvers.training.trainer import Trainer
from solvers.verdict.verdict import stopping_estimate

_ROUNDING, _LOOSEST, _FIRST_ERROR = 1e-10, 1e-4, 1e-4
_BELOW_THE_ERROR, _UNRESOLVED = 0.03, 0.1
_COLD = 3.0
"""How many times more the first pass costs than one that starts from known modes."""


def lowest_modes(trainer: Trainer) -> tuple[Model, Ending]:
    """The first answer is given whatever the budget, since no other method could take over."""
    problem, key = trainer.problem, f"infer.{trainer.problem.inferred[0].name}"
    if not trainer.recipe.may_use_cells:
        raise InputError("modes are found on cells, and the recipe asks for the network", key=key, hint="Use auto.")
    if found := obstacle(problem):
        raise InputError(f"modes cannot be found for a problem with {found}", key=key)
    modes = _Modes(trainer)
    status: Status = "stalled"
    try:
        status = modes.run()
    except OutOfBudget:
        status = "out of budget"
    except Unsolvable:
        if not modes.shapes:
            hint = "Check that the conditions hold every field, and that no equation repeats another."
            raise InputError("the equations do not fix any mode", key=key, hint=hint) from None
    if len(modes.shapes) < problem.inferred[0].modes:
        kind = "positive eigenvalues" if problem.inferred[0].positive else "modes"
        raise InputError(f"more {kind} are asked for than could be found, which is {len(modes.shapes)}", key=key)
    return modes.model(exactly=True), Ending(status)


class _Modes:
    def __init__(self, trainer: Trainer) -> None:
        problem, recipe = trainer.problem, trainer.recipe
        self._trainer, self._pencil, self._outlines = trainer, Pencil(problem), Outlines(problem)
        self._laws, self._count = Laws(self._pencil.problem), problem.inferred[0].modes
        degree = degree_for(self._laws, None if recipe.degree == "auto" else recipe.degree)
        self._basis = basis_for(degree, len(problem.axes), trainer.device)
        self._search = Search(self._pencil, self._count * (1 + self._pencil.paired), self._check, trainer.sampler.rng)
        self._last: list[Patchwork] = []
        self._cut = False
        self.shapes: list[Shape] = []

    def run(self) -> Status:
        trainer, clock = self._trainer, self._trainer.clock
        layout, error, trail = first_layout(trainer.problem, tuple(self._laws.along), False), _FIRST_ERROR, []
        goal = max(_ROUNDING, stopping_estimate(clock.budget.tol or 0))
        trainer.note("phase", method="cells")
        while True:
            began, first = clock.work, not self.shapes
            shapes = self._solved(layout, error)
            self.shapes = self._better(shapes)
            if len(shapes) < self._count:
                return "stalled"
            cost = (clock.work - began) / (_COLD if first else 1)
            error, residual = _worst(shapes), max(shape.accuracy.residual for shape in shapes)
            trainer.report("cells", residual**2, self.model(exactly=False))
            trail.append((error, residual))
            if trainer.ended or error < goal or has_stalled(trail, steady=True):
                return trainer.ended or ("converged" if error < goal else "stalled")
            outcomes = [shape.outcome for shape in shapes]
            weights = torch.stack([each.weights for each in outcomes]).norm(dim=0)
            together = replace(outcomes[0], weights=weights, misses=np.sum([each.misses for each in outcomes], axis=0))
            layout = more_cells(layout, together, self._laws, self._basis, self._search.scales, clock, cost)

    def model(self, exactly: bool) -> Model:
        modes = modes_of(self._pencil, self.shapes, self._last[0], exactly and self._cut)
        return Model((modes[0].piece,), modes=modes)

    def _solved(self, layout: Layout, error: float) -> list[Shape]:
        search, basis = self._search, self._basis
        mesh = Mesh(self._outlines, layout.tree, layout.tree.leaves, basis.degree + 1, list(layout.coupled))
        window = Window(mesh, self._laws, basis, None, self._trainer.clock)
        if not self._last:
            search.prepare(window)
        # Cells that did not resolve the modes may have missed some, so nothing is taken over from them.
        carried = [starts.carried(window, each) for each in self._last] if error < _UNRESOLVED else []
        tolerance = _BELOW_THE_ERROR * error / max((shape.crowding for shape in self.shapes), default=1)
        found = search.lowest(window, carried, float(np.clip(tolerance, _ROUNDING / 100, _LOOSEST)))
        self._last = [Patchwork(self._outlines, mesh.parts, basis, each) for each in found.pairs.vectors]
        self._cut |= bool(mesh.cut_parts.any())
        return shapes_of(found, search.scales, self._pencil.paired)[: self._count]

    def _better(self, new: list[Shape]) -> list[Shape]:
        """Once rounding rules, coarser cells do better. They are kept only if the finer ones find the same modes."""
        old = self.shapes
        if len(old) != len(new) or not old or _worst(new) < _worst(old):
            return new
        same = all(abs(a.value - b.value) <= 3 * (a.error + b.error) for a, b in zip(old, new, strict=True))
        return old if same else new

    def _check(self) -> None:
        if self.shapes and self._trainer.clock.used() > 1:
            raise OutOfBudget


def _worst(shapes: list[Shape]) -> float:
    return max(shape.relative for shape in shapes)
