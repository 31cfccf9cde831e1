"""A pretend CUDA card. Its tensors are the CPU's, but they obey a card's rules of placement, and waits are counted."""

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

CARD = torch.device("cuda", 0)
_READS = {"item", "tolist", "cpu", "__bool__", "__float__", "__int__", "__index__"}


def _tensors(value):
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in _tensors(part)]
    return [value] if isinstance(value, torch.Tensor) else []


def _on_card(tensor):
    return hasattr(tensor.untyped_storage(), "on_card")


def _placed(result):
    for tensor in _tensors(result):
        tensor.untyped_storage().on_card = True
    return result


def _is_card(value):
    return isinstance(value, torch.device | str) and str(value).startswith("cuda")


class PretendCard(TorchFunctionMode):
    waits = 0
    """How often the host has read from the card, which makes it wait for all the work before."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        name, options = function.__name__, options or {}
        given = _tensors([*arguments, *options.values()])
        placed = list(map(_on_card, given))
        if name == "__get__" and any(placed):
            answers = {"device": CARD, "is_cpu": False, "is_cuda": True}
            return answers[key] if (key := function.__self__.__name__) in answers else function(*arguments)
        moves = name == "to" and (any(placed[1:]) or any(map(_is_card, arguments)))
        if moves or _is_card(options.get("device")):
            arguments = ["cpu" if _is_card(each) else each for each in arguments]
            options = {key: "cpu" if _is_card(each) else each for key, each in options.items()}
            return _placed(function(*arguments, **options).clone())
        if not any(placed) or name == "untyped_storage":
            return function(*arguments, **options)
        if name in _READS:
            self.waits += 1
            return function(arguments[0].clone())
        on_host = [tensor for tensor, there in zip(given, placed, strict=True) if not there and tensor.ndim]
        arrays = name != "new_tensor" and any(isinstance(each, np.ndarray) and each.ndim for each in arguments)
        if on_host or name in ("numpy", "__array__") or (arrays and "item" not in name):
            raise RuntimeError(f"{name} mixes the card and the host")
        return _placed(function(*arguments, **options))
