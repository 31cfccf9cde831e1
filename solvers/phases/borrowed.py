"""Any `torch.optim.Optimizer` as a phase. It sees the network's own matrices, as views of the flat weights."""

import inspect
from collections.abc import Callable
from math import prod
from typing import Any, ClassVar

import torch
from torch import Tensor

from solvers.compute import work
from solvers.loss.loss import Loss
from solvers.phases.first_order import FirstOrder
from solvers.user_code import blamed


class Borrowed(FirstOrder):
    _CALLS_A_TENSOR: ClassVar[int] = 12

    def borrow(self, name: str, kind: type, options: dict[str, Any]) -> None:
        """Choose the optimiser. Bad options are refused now, and not when its turn comes."""
        # A quasi-Newton step has a natural length.
        rated = "lr" in inspect.signature(kind).parameters and kind is not torch.optim.LBFGS
        options = {key: tuple(value) if isinstance(value, list) else value for key, value in options.items()}
        self._name, self._kind, self._options = name, kind, ({"lr": self.learning_rate} if rated else {}) | options
        self._optimiser([torch.nn.Parameter(torch.zeros(2, 2, device="cpu"))])

    def start(self, loss: Loss, weights: Tensor) -> tuple[torch.optim.Optimizer, Callable[[], Tensor]]:
        shapes = [
            tuple(shape) for shape in (*loss.network.shapes, (len(weights) - loss.network.size, 1)) if prod(shape)
        ]

        def views(flat: Tensor) -> list[Tensor]:
            parts = flat.split([prod(shape) for shape in shapes])
            return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]

        parameters = list(map(torch.nn.Parameter, views(weights)))
        optimiser = self._optimiser(parameters)
        closure = inspect.signature(optimiser.step).parameters.get("closure")
        overhead = work.host_cost(4 * len(weights), self._CALLS_A_TENSOR * len(shapes))

        def evaluate() -> Tensor:
            with torch.no_grad():
                value, gradient = loss.batch.value_and_gradient(weights)
            for parameter, part in zip(parameters, views(gradient), strict=True):
                parameter.grad = part
            loss.meter.add(overhead)
            return value

        def iterate() -> Tensor:
            # Some optimisers ignore their closure and others need it, so its first value is ready either way.
            value, at = evaluate(), [weights.clone()]

            def again() -> Tensor:
                return value if at and torch.equal(at.pop(), weights) else evaluate()

            with blamed(self._name):
                step: Callable[..., object] = optimiser.step  # torch declares a closure that returns a float
                step(*([again] if closure else []))
            return value

        return optimiser, iterate

    def _optimiser(self, parameters: list[torch.nn.Parameter]) -> torch.optim.Optimizer:
        with blamed(self._name):
            return self._kind(parameters, **self._options)
