"""The hidden layer that all local networks share, and that is never trained: products of Legendre polynomials.

Unlike random tanh units, these hold rigid motions and a parent cell's function exactly, and a smaller layer is the
first units of a larger one. Each has a mean square of 1 on [-1, 1] along every axis.
"""

from functools import cache, lru_cache, reduce
from itertools import product
from math import comb

import numpy as np
import torch
from torch import Tensor

from solvers.cells.mesh.quadrature import gauss
from solvers.compute.device import uploaded
from solvers.problem.algebra.symbols import Orders

_LARGEST_TABLE = 1 << 22


def unit_count(degree: int, axes: int) -> int:
    return comb(degree + axes, axes) if degree >= 0 else 0


def units_at(local: Tensor, degree: int, exponents: Tensor) -> Tensor:
    """`exponents` is [axes, units]."""
    lines = [torch.ones_like(local), local]
    for n in range(1, degree):
        lines.append(torch.addcmul(lines[-2] * (-n / (n + 1)), local, lines[-1], value=(2 * n + 1) / (n + 1)))
    norms = (2 * torch.arange(degree + 1, dtype=local.dtype, device=local.device) + 1).sqrt()
    table = (torch.stack(lines, -2) * norms[:, None]).unbind(-3)
    return reduce(torch.mul, (line.index_select(-2, own) for line, own in zip(table, exponents, strict=True)))


class Basis:
    def __init__(self, degree: int, axes: int, device: torch.device) -> None:
        self.degree, self.axes, self.device = degree, axes, device
        every = (each for each in product(range(degree + 1), repeat=axes) if sum(each) <= degree)
        self.exponents = np.array(sorted(every, key=sum))
        self._exponents = torch.as_tensor(self.exponents.T.copy(), device=device)
        self.points, self.weights = gauss(degree + 2, axes)
        self.values = self.at(self.tensor(self.points.T))
        """[units, points]"""
        self.projection = (self.values * self.tensor(self.weights)).T.contiguous()
        """[points, units]: from values at the points to the weights that fit them best."""
        self._derivatives: dict[Orders, Tensor] = {}

    def __len__(self) -> int:
        return len(self.exponents)

    def tensor(self, values: "np.ndarray | float") -> Tensor:
        return uploaded(values, self.device, torch.float64)

    def at(self, local: Tensor) -> Tensor:
        """The units, [..., units, points], at coordinates [..., axes, points]."""
        return units_at(local, self.degree, self._exponents)

    def derivative(self, orders: Orders) -> Tensor:
        """The matrix that takes a function's weights to those of its derivative."""
        if orders not in self._derivatives:
            norms = np.sqrt(2 * np.arange(self.degree + 1) + 1)
            lower, upper = np.indices((self.degree + 1,) * 2)
            first = np.outer(norms, norms) * ((upper > lower) & ((upper - lower) % 2 == 1))
            factors = [
                np.linalg.matrix_power(first, order)[np.ix_(exponents, exponents)]
                for order, exponents in zip(orders, self.exponents.T, strict=True)
            ]
            self._derivatives[orders] = self.tensor(np.prod(factors, axis=0))
        return self._derivatives[orders]


@cache
def basis_for(degree: int, axes: int, device: torch.device) -> Basis:
    # It outlives the run that first asks for it, and autograd cannot use what was made in inference mode.
    with torch.inference_mode(False):
        return Basis(degree, axes, device)


def multiplying(basis: Basis, coefficients: Tensor) -> Tensor:
    """[parts, units, units]: the matrices that multiply by functions with these values, [parts, points]."""
    if basis.values.numel() * len(basis) <= _LARGEST_TABLE:
        return (coefficients @ _products(basis)).view(-1, len(basis), len(basis))
    return torch.stack([(basis.values * each) @ basis.projection for each in coefficients])


@lru_cache(maxsize=1)
def _products(basis: Basis) -> Tensor:
    return (basis.projection[:, :, None] * basis.values.T[:, None]).flatten(1)
