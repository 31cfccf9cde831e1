"""Any `torch.nn.Module` from [points, inputs] to [points, outputs] as a network, differentiated by torch."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor, func

from solvers.compute import work
from solvers.errors import InputError
from solvers.network.jets import Jets
from solvers.problem.problem import Array
from solvers.user_code import Code, blamed, class_named

_HINT = "A network is built as Class(inputs, outputs), and maps [points, inputs] to [points, outputs] point by point."
# How many times as long as a built-in network of the same size it takes.
_SLOWER = 12


@dataclass(frozen=True, eq=False)
class AutogradNetwork:
    """Make one with `of`. All but `code` is stored with a model."""

    sizes: tuple[int, ...]
    name: str
    options: Mapping[str, Any]
    seed: int
    shapes: list[tuple[int, ...]] = field(default_factory=list)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """The module's tensors that are not trained, as lists."""
    witness: list[list[float]] = field(default_factory=list)
    """Its outputs for some fixed weights and inputs, by which a changed class is noticed."""
    code: Code = field(default_factory=dict, metadata={"stored": False})

    @classmethod
    def of(
        cls, name: str, code: Code, sizes: tuple[int, ...], options: Mapping[str, Any], seed: int
    ) -> "AutogradNetwork":
        draft = cls(sizes, name, dict(options), seed, code=code)
        module, trained, fixed = draft._built(seed)
        if not trained:
            raise InputError("it has no parameters to train", name)
        shapes = [tuple(tensor.shape) for tensor in trained.values()]
        draft = replace(draft, shapes=shapes, fixed={key: tensor.tolist() for key, tensor in fixed.items()})
        return replace(draft, witness=draft._witness(module, trained, fixed).tolist())

    @cached_property
    def size(self) -> int:
        return sum(map(prod, self.shapes))

    def initial(self, first_layer_scale: Array, rng: np.random.Generator) -> Tensor:
        _, trained, _ = self._built(int(rng.integers(1 << 31)))
        return torch.cat([tensor.detach().flatten() for tensor in trained.values()]).double()

    def widened(self, weights: Tensor, width: int, first_layer_scale: Array, rng: np.random.Generator) -> None:
        return None

    def plain(self, weights: Tensor, inputs: Tensor) -> Tensor:
        return self._call(*self._checked, weights, inputs)

    def forward(self, weights: Tensor, features: Tensor, jets: Jets) -> tuple[Tensor, Any]:
        with self._differentiating():
            tape = (weights[..., : self.size].to(features.dtype, copy=True), features.clone(), jets)
            each = [self._jets(own, *tape[1:]) for own in tape[0].reshape(-1, self.size)]
        return torch.stack(each).reshape(*weights.shape[:-1], *each[0].shape), tape

    def add_gradient(self, tape: Any, seed: Tensor, gradient: Tensor) -> None:
        weights, features, jets = tape
        with self._differentiating():
            found = func.grad(partial(self._seeded, jets))(weights, features, seed.clone())
        gradient[: self.size] += found

    def write_jacobian(self, tape: Any, seed: Tensor, out: Tensor) -> None:
        weights, features, jets = tape
        with self._differentiating():
            of_a_point = func.vmap(func.grad(partial(self._seeded, jets)), in_dims=(None, 2, 2), out_dims=1)
            found = of_a_point(weights, features.unsqueeze(-1), seed.clone().unsqueeze(-1))
        out.copy_(found)

    def pass_cost(self, channels: int, points: int, calls: int, dtype: torch.dtype) -> float:
        layers = (self.sizes[0], *(shape[0] for shape in self.shapes if len(shape) > 1))
        return _SLOWER * work.layers_cost(layers, self.size, channels, points, calls, dtype)

    def _seeded(self, jets: Jets, weights: Tensor, features: Tensor, seed: Tensor) -> Tensor:
        return (self._jets(weights, features, jets) * seed).sum()

    def _jets(self, weights: Tensor, features: Tensor, jets: Jets) -> Tensor:
        """Differentiate the module along the features' Taylor polynomials, forwards, once for each order."""
        found: dict[tuple[int, ...], Tensor] = {}
        for whole in reversed(jets.orders):
            if whole in found:
                continue
            axes = np.repeat(range(len(whole)), whole).tolist()
            # Entry k of the nested derivatives is along the axes whose bits are set in k.
            parts = [_orders(axes, bits, len(whole)) for bits in range(1 << len(axes))]
            inputs = [features[:, jets.channel[part]].T.contiguous() for part in parts]
            found |= zip(parts, _nested(partial(self.plain, weights), *inputs), strict=True)
        return torch.stack([found[orders].T for orders in jets.orders], 1)

    @contextmanager
    def _differentiating(self) -> Iterator[None]:
        _ = self._checked
        with torch.inference_mode(False), blamed(self.name, _HINT), warnings.catch_warnings(action="ignore"):
            yield

    @cached_property
    def _checked(self) -> tuple[torch.nn.Module, dict[str, Tensor], dict[str, Tensor]]:
        module, trained, fixed = self._built(self.seed)
        shapes = [tuple(tensor.shape) for tensor in trained.values()]
        if shapes == list(map(tuple, self.shapes)) and fixed.keys() == self.fixed.keys():
            with torch.inference_mode(False):
                fixed = {
                    key: torch.tensor(self.fixed[key], dtype=own.dtype, device="cpu") for key, own in fixed.items()
                }
            if np.allclose(self._witness(module, trained, fixed), self.witness, 1e-7, 1e-10, equal_nan=True):
                return module, trained, fixed
        raise InputError("this is not the network that the model was trained with", self.name)

    def _built(self, seed: int) -> tuple[torch.nn.Module, dict[str, Tensor], dict[str, Tensor]]:
        """A new module, with its tensors that are trained and those that are not."""
        kind = class_named(self.name, self.code)
        if not issubclass(kind, torch.nn.Module):
            raise InputError("a network must be a torch.nn.Module", self.name)
        accepted = inspect.signature(kind).parameters
        offered = {"width": self.sizes[1], "depth": len(self.sizes) - 2}
        options = {key: value for key, value in offered.items() if key in accepted} | dict(self.options)
        ends = (self.sizes[0], self.sizes[-1]) if accepted.keys() - options.keys() else ()
        with torch.inference_mode(False), torch.device("cpu"), torch.random.fork_rng([]), blamed(self.name, _HINT):
            torch.default_generator.manual_seed(seed)
            module = kind(*ends, **options).eval()
            tensors = dict(module.named_parameters()) | dict(module.named_buffers())
            for path, part in module.named_modules():
                tensors |= {f"{path}.{k}".lstrip("."): v for k, v in vars(part).items() if isinstance(v, Tensor)}
        trained: dict[str, Tensor] = {key: tensor for key, tensor in module.named_parameters() if tensor.requires_grad}
        return module, trained, {key: tensor.detach() for key, tensor in tensors.items() if key not in trained}

    def _witness(self, module: torch.nn.Module, trained: dict[str, Tensor], fixed: dict[str, Tensor]) -> Array:
        weights, inputs = (
            torch.arange(1, 1 + count, dtype=torch.float64, device="cpu").square().sin() / 2
            for count in (self.size, 5 * self.sizes[0])
        )
        inputs = inputs.reshape(5, -1)
        with torch.inference_mode(False), torch.no_grad(), blamed(self.name, _HINT):
            outputs, alone = (self._call(module, trained, fixed, weights, each) for each in (inputs, inputs[:2]))
            if outputs.shape != (5, self.sizes[-1]):
                cause = f"for inputs of shape [5, {self.sizes[0]}] it gives {list(outputs.shape)}"
                raise InputError(f"{cause}, and not [5, {self.sizes[-1]}]", self.name, hint=_HINT)
            if not torch.allclose(outputs[:2], alone, equal_nan=True):
                raise InputError("its output at a point depends on the other points, or on chance", self.name)
        return outputs.numpy()

    def _call(
        self,
        module: torch.nn.Module,
        trained: dict[str, Tensor],
        fixed: dict[str, Tensor],
        weights: Tensor,
        inputs: Tensor,
    ) -> Tensor:
        parts = weights[: self.size].split([prod(shape) for shape in self.shapes])
        tensors = {key: part.reshape(shape) for key, part, shape in zip(trained, parts, self.shapes, strict=True)}
        for key, tensor in fixed.items():
            tensors[key] = tensor.to(weights.device, weights.dtype if tensor.is_floating_point() else None)
        outputs = func.functional_call(module, tensors, (inputs,))
        return outputs[:, None] if outputs.ndim == 1 else outputs


def _orders(axes: list[int], bits: int, count: int) -> tuple[int, ...]:
    return tuple(sum(bits >> place & 1 for place, own in enumerate(axes) if own == axis) for axis in range(count))


def _nested(function: Callable[[Tensor], Tensor], *inputs: Tensor) -> tuple[Tensor, ...]:
    """The second half of the inputs are the first half's derivatives along one more axis, and so are the outputs'."""
    if len(inputs) == 1:
        return (function(inputs[0]),)
    half = len(inputs) // 2
    values, derivatives = func.jvp(partial(_nested, function), inputs[:half], inputs[half:])[:2]
    return (*values, *derivatives)
