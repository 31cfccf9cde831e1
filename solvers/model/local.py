"""What a model asks of each of its parts, and the kinds that there are."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, ClassVar, Protocol, Self

from torch import nn

from solvers.network.jets import Jets
from solvers.problem.problem import Array, Problem

Box = tuple[tuple[float, float], ...]

KINDS = {
    "network": "solvers.model.piece:Piece",
    "cells": "solvers.cells.model:CellModel",
}
"""A stored model chooses among these by their keys, and can name no other code."""


class LocalModel(Protocol):
    """The solution on the whole domain, or on one window of time."""

    kind: ClassVar[str]

    @property
    def problem(self) -> Problem: ...

    @property
    def box(self) -> Box:
        """The range of each axis that it covers."""

    @property
    def constants(self) -> tuple[float, ...]:
        """The inferred ones, in the problem's order."""

    @property
    def parameters(self) -> int: ...

    @property
    def device(self) -> str:
        """Where it computes: cpu or cuda."""

    def jets(self, points: Array, jets: Jets) -> Array:
        """[unknowns, channels, points], in float64 and the problem's units."""

    def module(self) -> nn.Module:
        """From [points, axes] to [points, unknowns] in float64, in operations that autograd and export can follow."""

    def describe(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """All that `restore` needs: what JSON can hold, and arrays by name."""

    @classmethod
    def restore(cls, problem: Problem, fields: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """`fields["code"]` holds the files of code that the caller has passed, and is never read from the store."""


def kind_named(kind: str) -> type[LocalModel]:
    return resolve_name(KINDS[kind])
