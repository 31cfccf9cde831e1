"""A torch module as a file that needs no pinnsmith: ONNX, or torch's own exported program."""

import json
import logging
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from solvers.errors import InputError
from solvers.io.atomic import new_file

_OPSET = 22
"""The first in which onnxruntime has a cosine in float64."""


def write_module(
    module: torch.nn.Module, example: Tensor, facts: Mapping[str, Any], path: Path, overwrite: bool
) -> None:
    """`example` is a few points. The file takes any number of them, and carries `facts` as JSON under "pinnsmith"."""
    onnx = path.suffix.lower() == ".onnx"
    if onnx and not (find_spec("onnx") and find_spec("onnxscript")):
        raise InputError("ONNX needs two more libraries", path, hint="Run pip install onnx onnxscript, or use .pt2.")
    with new_file(path, overwrite) as scratch, _quiet():
        any_count = ({0: torch.export.Dim("points")},)
        program = torch.export.export(_InDoubles(module) if onnx else module, (example,), dynamic_shapes=any_count)
        for node in program.graph.nodes:  # it would name this machine's folders
            node.meta.pop("stack_trace", None)
        if not onnx:
            with scratch.open("wb") as stream:
                return torch.export.save(program, stream, extra_files={"pinnsmith": json.dumps(facts)})
        names: Any = {"input_names": ["points"], "output_names": ["fields"], "dynamic_shapes": ({0: "count"},)}
        # The optimiser takes a number near 0 or 1 for exactly that.
        converted = torch.onnx.export(program, opset_version=_OPSET, optimize=False, verbose=False, **names)
        assert converted is not None
        converted.model.metadata_props["pinnsmith"] = json.dumps(facts)
        for each in converted.model.graph:
            each.metadata_props.clear()
        scratch.write_bytes(converted.model_proto.SerializeToString())


@contextmanager
def _quiet() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _atan2(y: Tensor, x: Tensor) -> Tensor:
    """A guess within a radian, then Newton's steps, each of which cubes the error."""
    angle = math.pi / 2 * (1 - x / (x.abs() + y.abs())) * (1 - 2 * (y < 0).double())
    for _ in range(3):
        sin, cos = angle.sin(), angle.cos()
        angle = angle + (y * cos - x * sin) / (x * cos + y * sin)
    return torch.where((x == 0) & (y == 0), torch.zeros_like(angle), angle)


def _erf(x: Tensor) -> Tensor:
    """Its integral by Gauss's rule. Beyond 6 it is 1 to the last digit."""
    nodes, weights = (x.new_tensor(each[20:].tolist()) for each in np.polynomial.legendre.leggauss(40))
    held = torch.minimum(torch.maximum(x, x.new_tensor(-6)), x.new_tensor(6))
    scaled = held[..., None] * nodes
    return 2 / math.sqrt(math.pi) * held * ((-scaled * scaled).exp() * weights).sum(-1)


_REWRITTEN: dict[str, Callable[..., Tensor]] = {
    "atan2": _atan2,
    "erf": _erf,
    "erfc": lambda x: 1 - _erf(x),
    "tan": lambda x: x.sin() / x.cos(),
    "atan": lambda x: _atan2(x, torch.ones_like(x)),
    "asin": lambda x: _atan2(x, (1 - x * x).sqrt()),
    "acos": lambda x: _atan2((1 - x * x).sqrt(), x),
    "sinh": lambda x: x.tanh() * (x.exp() + (-x).exp()) / 2,
    "cosh": lambda x: (x.exp() + (-x).exp()) / 2,
    "asinh": lambda x: x.sign() * (x.abs() + (x * x + 1).sqrt()).log(),
    "acosh": lambda x: (x + (x * x - 1).sqrt()).log(),
    "atanh": lambda x: ((1 + x) / (1 - x)).log() / 2,
    "addcmul": lambda base, one, other, value=1: base + value * one * other,
}
"""What onnxruntime has in float32 alone, in terms of what it has in float64."""
_ARITHMETIC = {"add", "sub", "rsub", "mul", "div", "truediv", "rdiv", "pow", "rpow", "clamp", "where"}
_ARITHMETIC |= {"gt", "ge", "lt", "le", "eq", "ne"}


class _Doubles(TorchFunctionMode):
    """The ONNX exporter rounds a plain number to float32, so each becomes a tensor."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", "").strip("_"), kwargs or {}
        if name == "numpy":
            raise InputError("a table decides where its materials lie, and ONNX cannot hold that")
        if name in _REWRITTEN:
            with self:
                return _REWRITTEN[name](*args, **kwargs)
        if name in _ARITHMETIC and any(isinstance(each, Tensor) and each.dtype == torch.float64 for each in args):
            args = [torch.tensor(each, dtype=torch.float64) if _is_rounded(each) else each for each in args]
        return func(*args, **kwargs)


def _is_rounded(value: object) -> bool:
    with np.errstate(over="ignore"):
        return isinstance(value, float) and float(np.float32(value)) != value


class _InDoubles(torch.nn.Module):
    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, points: Tensor) -> Tensor:
        with _Doubles():
            return self.module(points)
