"""Which unknowns are the components of a vector, and whether it is a flow or a displacement."""

from collections.abc import Iterator
from dataclasses import dataclass

from solvers.problem.algebra.symbols import Jet, jets_in
from solvers.problem.problem import Problem


@dataclass(frozen=True)
class Vector:
    name: str
    unknowns: tuple[int, ...]
    """One for each axis of space."""
    displacement: bool


def vectors_of(problem: Problem) -> list[Vector]:
    """Those that the file defines, and those that the unknowns' names suggest and the equations bear out."""
    if len(problem.space) not in (2, 3):
        return []
    equations = [set(jets_in(each.residual).values()) for each in problem.equations]
    named = {tuple(unknowns): name for name, unknowns in problem.vectors.items() if len(unknowns) == len(problem.space)}
    vectors = []
    for unknowns, (stem, sure) in (dict(_suggested(problem)) | {k: (name, True) for k, name in named.items()}).items():
        own = dict(zip(unknowns, problem.space, strict=True))
        diverges = any(_is_divergence(jets, own) for jets in equations)
        strained = any(_is_shear(jets, own) for jets in equations)
        carried = any(_is_advection(jets, own) for jets in equations)
        if sure or diverges or strained or carried:
            displacement = strained and not diverges and not carried
            name = stem or ("displacement" if displacement else "velocity")
            vectors.append(Vector(name + "_vector" * (name in problem.unknowns), unknowns, displacement))
    return vectors


def _suggested(problem: Problem) -> Iterator[tuple[tuple[int, ...], tuple[str, bool]]]:
    """The components, their common stem, and whether the names alone are proof."""
    names, axes = problem.unknowns, [problem.axes[axis].name for axis in problem.space]
    usual = [{"x": "u", "r": "u", "y": "v", "z": "w"}.get(axis, "") for axis in axes]
    groups = [
        ("", letters, False) for each in (usual, "uvw"[: len(axes)]) for letters in ([*each], [*map(str.upper, each)])
    ]
    for name in names:
        if name.endswith(axes[0]) and not (stem := name.removesuffix(axes[0])).endswith(tuple(axes)):  # sxx is a stress
            groups.append((stem.rstrip("_"), [stem + axis for axis in axes], True))
        if name.endswith("1"):
            groups.append((name[:-1].rstrip("_"), [f"{name[:-1]}{n + 1}" for n in range(len(axes))], False))
    for stem, components, sure in groups:
        if set(components) <= set(names):
            yield tuple(map(names.index, components)), (stem, sure)


def _is_divergence(jets: set[Jet], own: dict[int, int]) -> bool:
    """Each component's first derivative along its own axis, and no other field's value, as a stress would be."""
    along = {jet.unknown for jet in jets if jet.unknown in own and jet.orders[own[jet.unknown]] == sum(jet.orders) == 1}
    plain = all(sum(jet.orders) <= 1 for jet in jets)
    values = {jet.unknown for jet in jets if not any(jet.orders)} - {jet.unknown for jet in jets if any(jet.orders)}
    return along == set(own) and plain and not values


def _is_shear(jets: set[Jet], own: dict[int, int]) -> bool:
    """A component's mixed derivative, or two components that are each differentiated along the other's axis."""
    crossed = {
        (own[j.unknown], axis): j for j in jets if j.unknown in own for axis in own.values() if j.orders[axis] == 1
    }
    mixed = any(sum(jet.orders[axis] > 0 for axis in own.values()) > 1 for jet in crossed.values())
    return mixed or any(one != other and (other, one) in crossed for one, other in crossed)


def _is_advection(jets: set[Jet], own: dict[int, int]) -> bool:
    """Every component's value, with one component's first derivative along every axis."""
    values = {jet.unknown for jet in jets if not any(jet.orders)}
    firsts = {(jet.unknown, jet.orders.index(1)) for jet in jets if sum(jet.orders) == 1}
    return set(own) <= values and any(all((unknown, axis) in firsts for axis in own.values()) for unknown in own)
