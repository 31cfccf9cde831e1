"""Other values of the inferred constants under which the very same fields solve the problem, as when two rates swap."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, starmap

import numpy as np
import scipy
import sympy

from solvers.model.model import Model
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import inferred_symbol, jets_in, nonlocals_in, normal_symbol
from solvers.problem.problem import Array, Constraint
from solvers.verdict.scatter import scatter

_POINTS = 64
_SWAPS, _RANDOM_STARTS, _STEPS = 15, 6, 25
_GOOD, _AS_GOOD, _WORST = 1e-4, 10.0, 0.03
_BARRIER = 10.0
_ALIKE = 0.02


def twin_constants(model: Model) -> dict[str, float] | None:
    """A separate set that fits as well."""
    problem = model.problem
    symbols = [inferred_symbol(index) for index in range(len(problem.inferred))]
    involved = [each for each in (*problem.equations, *problem.conditions) if each.residual.has(*symbols)]
    linear = not any(each.residual.diff(symbol).has(*symbols) for each in involved for symbol in symbols)
    at_interfaces = any(quantity.has(*symbols) for switch in problem.switches for quantity in switch.continuous)
    if linear or at_interfaces or any(nonlocals_in(each.residual) for each in (*problem.equations, *involved)):
        return None
    found = np.array(list(model.inferred.values()))
    positive, sizes = np.array([constant.positive for constant in problem.inferred]), np.where(found, np.abs(found), 1)

    def constants(entries: Array) -> Array:
        return sizes * np.where(positive, np.exp(entries), entries)

    def misses(entries: Array) -> Array:
        given = dict(zip(symbols, constants(entries), strict=True))
        values = np.concatenate([each(given) for each in held])
        return np.nan_to_num(values, nan=1e6).clip(-1e6, 1e6)

    def settled(start: Array, kept: Sequence[int]) -> Array:
        """The constants that are not `kept` follow first, or they would pull the start back to where it came from."""
        entries = np.where(positive, np.log(start / sizes), start / sizes)
        if len(free := np.delete(np.eye(len(start)), kept, axis=0)):
            moved = scipy.optimize.least_squares(
                lambda by: misses(entries + by @ free), np.zeros(len(free)), max_nfev=_STEPS
            )
            entries += moved.x @ free
        return scipy.optimize.least_squares(misses, entries, max_nfev=_STEPS).x

    with np.errstate(all="ignore"):
        held = [_Held(model, each) for each in involved]
        own = settled(found, range(len(found)))
        good = np.clip(_AS_GOOD * np.linalg.norm(misses(own)), _GOOD, _WORST)
        for rival in starmap(settled, _starts(found)):
            here, between, there = (np.linalg.norm(misses(at)) for at in (own, (own + rival) / 2, rival))
            if there < good and between > _BARRIER * max(here, there) and not alike(constants(own), constants(rival)):
                return dict(zip(model.inferred, constants(rival).tolist(), strict=True))
    return None


class _Held:
    """An equation's or a condition's residual, over the size of its terms, with the fields held as they are."""

    def __init__(self, model: Model, constraint: Constraint) -> None:
        points, normals = scatter(model.problem, constraint.place, _POINTS)
        self._state = model.state(points) | {normal_symbol(axis): column for axis, column in enumerate(normals.T)}
        for symbol, jet in jets_in(constraint.residual).items():
            self._state[symbol] = model.values(points, jet.orders)[:, jet.unknown]
        self._terms, self._zeros = Formulas(sympy.Add.make_args(constraint.residual)), np.zeros(len(points))
        self._size = np.linalg.norm(sum(map(np.abs, self._terms(self._state)), self._zeros)) or 1.0

    def __call__(self, constants: dict) -> Array:
        return sum(self._terms(self._state | constants), self._zeros) / self._size


def _starts(found: Array) -> Iterator[tuple[Array, Sequence[int]]]:
    for pair in islice(combinations(range(len(found)), 2), _SWAPS):
        swapped = found.copy()
        swapped[list(pair)] = np.copysign(found[list(pair[::-1])], found[list(pair)])
        if swapped.all():
            yield swapped, pair
    for index, powers in enumerate(np.random.default_rng(0).uniform(-1, 1, (_RANDOM_STARTS, len(found)))):
        yield found * 10**powers, [index % len(found)]


def alike(one: Array, other: Array) -> bool:
    """Constants with another sign, or a phase turned by half periods, are the same answer."""
    turns = (one - other) / np.pi
    turned = (np.abs(turns) > 0.5) & (np.abs(turns - turns.round()) < _ALIKE / 10)
    return bool((np.isclose(np.abs(one), np.abs(other), rtol=_ALIKE, atol=0) | turned).all())
