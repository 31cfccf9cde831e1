"""Which of two conditions gives way where their places overlap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra.probe import evaluate, proportional
from solvers.problem.algebra.symbols import Jet, jets_in, nonlocals_in
from solvers.problem.geometry.places import Patch
from solvers.problem.operator import coupled
from solvers.problem.reading.places import with_normals


@dataclass(frozen=True)
class Stated:
    text: str
    left: sympy.Expr
    residual: sympy.Expr
    patch: Patch
    everywhere: bool
    """It was stated `on boundary`, the widest place there is."""


def narrowest(stated: Sequence[Stated], equations: Sequence[sympy.Expr] | None) -> list[Stated]:
    """Each condition, less the places that narrower ones take from it.

    They take them from one on the same quantity. Given the `equations`, they also do from one on another quantity,
    where the boundary cannot bear both.
    """
    stated = list(_by_quantity(stated))
    if equations is None:
        return stated
    taken: dict[int, list[Patch]] = {}
    for group in coupled([*equations, *(condition.residual for condition in stated)]):
        own = [equation for equation in equations if unknowns_of(equation) & group]
        for wide, narrow in _crowded(stated, own):
            taken.setdefault(wide, []).append(stated[narrow].patch)
    return [kept for index, wide in enumerate(stated) for kept in _less(wide, taken.get(index, []))]


def _less(condition: Stated, taken: Sequence[Patch]) -> Iterator[Stated]:
    patch = condition.patch
    patch = replace(patch, without=(*patch.without, *taken)).trimmed() if taken else patch
    if len(patch.probe[0]):
        yield replace(condition, patch=patch)


def unknowns_of(expression: sympy.Expr) -> set[int]:
    return {jet.unknown for jet in jets_in(expression).values()}


def _crowded(stated: Sequence[Stated], equations: Sequence[sympy.Expr]) -> Iterator[tuple[int, int]]:
    """Wide and narrow conditions on one field, where second-order equations have more than one for each such field."""
    if not stated or not equations:
        return
    domain, jets = stated[0].patch.domain, jets_in(*equations).values()

    def order(jet: Jet) -> int:
        return sum(jet.orders[axis] for axis in domain.space)

    diffusing = {jet.unknown for jet in jets if order(jet) == 2}
    if max(map(order, jets)) != 2:
        return
    # The velocities in a balance of mass: a pressure on a boundary frees the one across it.
    balances = [jet for e in equations if max(map(order, jets_in(e).values())) == 1 for jet in jets_in(e).values()]
    # In one dimension, a value beside fluxes at both ends only pins the level.
    floating = {jet.unknown for jet in jets} - {jet.unknown for jet in jets if not any(jet.orders)}
    pinned = floating if len(domain.axes) == 1 else set()
    bounding = {
        index: condition
        for index, condition in enumerate(stated)
        if condition.patch.dimension == len(domain.axes) - 1
        and condition.patch.probe[1].any()
        and condition.patch.fixed.keys() <= set(domain.space)
        and unknowns_of(condition.residual) & {jet.unknown for jet in jets}
    }
    for index, narrow in bounding.items():
        if narrow.everywhere:
            continue
        covering = [i for i, other in bounding.items() if other.patch.covers(*narrow.patch.probe).mean() > 0.01]
        across = np.flatnonzero(np.abs(narrow.patch.probe[1]).max(axis=0) > 1e-9)
        leading = list(jets_in(*_quantity(narrow, narrow.patch)).values())
        sets = {jet.unknown for jet in leading if any(jet.orders[axis] for axis in across)}
        sets = sets or {jet.unknown for jet in leading}
        if not sets & diffusing and len(across) == 1 and len(diffusing) > 1:
            sets = {jet.unknown for jet in balances if jet.orders[across[0]]}
        elif not sets & diffusing and len(diffusing) > 1 and not any(map(order, leading)) and balances:
            # No one velocity crosses a slanted or curved opening, so all are freed.
            sets = {jet.unknown for jet in balances if order(jet)}
        elif sum(bool(unknowns_of(stated[i].residual) & diffusing) for i in covering) <= len(diffusing):
            continue
        if sets <= pinned and not any(map(order, leading)):
            continue
        for other in covering:
            wide = stated[other]
            wider = wide.everywhere or (
                wide.patch.measure > narrow.patch.measure and not narrow.patch.covers(*wide.patch.probe).all()
            )
            if wider and sets & {jet.unknown for jet in jets_in(*_quantity(wide, narrow.patch)).values()}:
                yield other, index


def _quantity(condition: Stated, patch: Patch) -> set[sympy.Symbol]:
    """What a condition sets on a patch: its highest derivatives, and of those the ones on its left side."""
    jets = jets_in(with_normals(condition.residual, patch))
    highest = max((sum(jet.orders) for jet in jets.values()), default=0)
    leading = {symbol for symbol, jet in jets.items() if sum(jet.orders) == highest}
    return leading & condition.left.free_symbols or leading


def _by_quantity(stated: Sequence[Stated]) -> Iterator[Stated]:
    jets = [jets_in(condition.residual).keys() for condition in stated]
    for index, wide in enumerate(stated):
        taken = []
        for other, narrow in enumerate(stated):
            if other == index or narrow.patch.dimension != wide.patch.dimension:
                continue
            apart = any(wide.patch.fixed.get(axis, at) != at for axis, at in narrow.patch.fixed.items())
            if apart or not jets[index] & jets[other]:
                continue
            shared = wide.patch.covers(*narrow.patch.probe)
            if shared.mean() < 0.01 or _quantity(wide, narrow.patch) != _quantity(narrow, narrow.patch):
                continue
            if wide.everywhere != narrow.everywhere:
                gives_way = wide.everywhere
            elif shared.all() and narrow.patch.covers(*wide.patch.probe).all():
                gives_way = _repeats(wide, narrow) and other < index
            else:
                gives_way = (narrow.patch.measure, other) < (wide.patch.measure, index)
            if gives_way:
                taken.append(narrow.patch)
        yield from _less(wide, taken)


def _repeats(first: Stated, second: Stated) -> bool:
    """Whether two conditions on one quantity at one place say the same. If they cannot both hold, it raises."""
    points, normals = (np.resize(array, (64, array.shape[1])) for array in first.patch.probe)
    if proportional(evaluate(first.residual, points, normals), evaluate(second.residual, points, normals)):
        return True
    if nonlocals_in(first.residual, second.residual):
        return False
    jets = jets_in(first.residual, second.residual).values()
    if len(jets) == 1 or (len({(jet.unknown, sum(jet.orders)) for jet in jets}) == 1 and first.left == second.left):
        raise InputError(f"{first.text!r} contradicts {second.text!r}", key="conditions", hint="Keep one of them.")
    return False
