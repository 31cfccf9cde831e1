"""Cells as a kind of local model: what is predicted from, judged and stored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from solvers.cells.accuracy import Accuracy
from solvers.cells.basis import basis_for
from solvers.cells.mesh.outlines import Outlines
from solvers.cells.mesh.parts import Parts
from solvers.cells.mesh.tree import Tree
from solvers.cells.module import CellModule
from solvers.cells.patchwork import Patchwork
from solvers.compute.device import CPU
from solvers.model.local import Box
from solvers.model.model import Model
from solvers.network.jets import Jets
from solvers.problem.problem import Array, Problem

_TREE, _PARTS = ("low", "high", "axis", "child"), ("keys", "owners", "materials", "centre", "half")


@dataclass(frozen=True)
class CellModel:
    kind: ClassVar[str] = "cells"

    solution: Patchwork
    box: Box
    constants: tuple[float, ...]
    errors: Tensor
    """Weights of a sample of the error."""
    slopes: Tensor
    """[parts, constants, unknowns, units]: the change of the weights as each constant changes by its own size."""
    accuracy: Accuracy
    scales: Array

    @property
    def problem(self) -> Problem:
        return self.solution.outlines.problem

    @property
    def parameters(self) -> int:
        return self.solution.weights.numel()

    @property
    def cells(self) -> int:
        return len(self.solution.parts)

    @property
    def device(self) -> str:
        return self.solution.basis.device.type

    def jets(self, points: Array, jets: Jets) -> Array:
        return self.solution.at(points, jets.orders).cpu().numpy()

    def with_weights(self, weights: Tensor) -> Patchwork:
        """Other functions on the same cells."""
        return replace(self.solution, weights=weights)

    def module(self) -> torch.nn.Module:
        return CellModule(self.solution)

    def describe(self) -> tuple[dict[str, Any], dict[str, Array]]:
        parts, accuracy = self.solution.parts, self.accuracy
        fields = {"box": self.box, "constants": self.constants, "degree": self.solution.basis.degree}
        fields |= {"gain": accuracy.gain, "residual": accuracy.residual, "singular": list(accuracy.singular.items())}
        fields["imbalance"] = accuracy.imbalance
        tensors = {"weights": self.solution.weights, "errors": self.errors.float(), "slopes": self.slopes}
        arrays = {name: getattr(parts.tree, name) for name in _TREE} | {name: getattr(parts, name) for name in _PARTS}
        arrays |= {"spreads": accuracy.spreads, "error_sizes": accuracy.errors, "scales": self.scales}
        return fields, arrays | {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    @classmethod
    def restore(cls, problem: Problem, fields: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        basis = basis_for(fields["degree"], len(problem.axes), CPU)
        parts = Parts(Tree(*(arrays[name] for name in _TREE)), *(arrays[name] for name in _PARTS))
        weights, errors, slopes = (basis.tensor(arrays[name].copy()) for name in ("weights", "errors", "slopes"))
        if np.any((parts.tree.axis >= 0) & (parts.tree.child <= np.arange(len(parts.tree.child)))):
            raise ValueError("its cells do not form a tree")
        accuracy = Accuracy(
            arrays["spreads"], arrays["error_sizes"], fields["gain"], fields["residual"], dict(fields["singular"])
        )
        accuracy = replace(accuracy, imbalance=fields.get("imbalance", 0.0))
        box = tuple((low, high) for low, high in fields["box"])
        solution = Patchwork(Outlines(problem), parts, basis, weights)
        return cls(solution, box, tuple(fields["constants"]), errors, slopes, accuracy, arrays["scales"])


def cells_of(model: Model) -> CellModel | None:
    return model.pieces[0] if isinstance(model.pieces[0], CellModel) else None
