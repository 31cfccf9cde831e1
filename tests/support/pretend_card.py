"""A pretend CUDA card. Its tensors are the CPU's, but they obey a card's rules, and waits and launches are counted.

Its graphs, like real ones, repeat the same calls on the same memory, with the host's numbers frozen.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from solvers.compute.card import card_obstacle

CARD = torch.device("cuda", 0)
_READS = {"item", "tolist", "cpu", "__bool__", "__float__", "__int__", "__index__"}
_UPLOADS = {"as_tensor", "tensor", "to", "new_tensor"}


def _tensors(value):
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in _tensors(part)]
    return [value] if isinstance(value, torch.Tensor) else []


def _on_card(tensor):
    return hasattr(tensor.untyped_storage(), "on_card")


def _is_card(value):
    return isinstance(value, torch.device | str) and str(value).startswith("cuda")


def _writes(name, options):
    return "out" in options or name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))


class _Graph:
    def __init__(self, card):
        self.card, self.calls = card, []

    def replay(self):
        self.card.launches += 1
        with torch._C.DisableTorchFunction():
            for function, arguments, options, made in self.calls:
                again = _tensors(function(*arguments, **options))
                for index, tensor in made:
                    tensor.copy_(again[index])


class PretendCard(TorchFunctionMode):
    def __init__(self, memory=80 << 30, share=1.0, capability=(9, 0), largest=float("inf")):
        """A tensor of more than `largest` bytes finds the memory full."""
        super().__init__()
        self.waits = 0
        """How often the host has waited for all the work before: to read, or to upload and block."""
        self.launches = 0
        """Calls that make or change a tensor on the card. A few of them take several kernels."""
        self.largest, self._graph, self._waits_are_errors = largest, None, 0
        stream = SimpleNamespace(wait_stream=lambda _: None)
        self._library = {
            "device_count": lambda: 1,
            "get_device_properties": lambda _: SimpleNamespace(total_memory=memory),
            "get_per_process_memory_fraction": lambda _: share,
            "get_device_capability": lambda _: capability,
            "get_sync_debug_mode": lambda: self._waits_are_errors,
            "set_sync_debug_mode": lambda mode: setattr(self, "_waits_are_errors", mode),
            "CUDAGraph": lambda: _Graph(self),
            "graph": self._recording,
            **dict.fromkeys(["Stream", "current_stream"], lambda *_: stream),
            **dict.fromkeys(["stream", "device"], nullcontext),
        }

    def __enter__(self):
        self._patches = ExitStack()
        self._patches.enter_context(patch.multiple(torch.cuda, **self._library))
        self._patches.enter_context(patch.object(torch.backends.cuda, "is_built", lambda: True))
        self._patches.callback(card_obstacle.cache_clear)
        card_obstacle.cache_clear()
        return super().__enter__()

    def __exit__(self, *error):
        self._patches.close()
        return super().__exit__(*error)

    @contextmanager
    def _recording(self, graph, stream):
        self._wait()
        self._graph = graph
        try:
            yield
        finally:
            self._graph = None
        # Recording computes nothing.
        with torch._C.DisableTorchFunction():
            for tensor in (tensor for *_, made in graph.calls for _, tensor in made if tensor.is_floating_point()):
                tensor.fill_(np.nan)

    def _wait(self):
        assert self._graph is None, "a wait would break the recording of a graph"
        if self._waits_are_errors:
            raise RuntimeError("called a synchronizing CUDA operation")
        self.waits += 1

    def __torch_function__(self, function, types, arguments=(), options=None):
        name, options = function.__name__, options or {}
        given = _tensors([*arguments, *options.values()])
        placed = list(map(_on_card, given))
        if name == "__get__" and any(placed):
            answers = {"device": CARD, "is_cpu": False, "is_cuda": True}
            return answers[key] if (key := function.__self__.__name__) in answers else function(*arguments)
        moves = name == "to" and (any(placed[1:]) or any(map(_is_card, arguments)))
        if moves or (name == "new_tensor" and any(placed)) or _is_card(options.get("device")):
            arguments = ["cpu" if _is_card(each) else each for each in arguments]
            options = {key: "cpu" if _is_card(each) else each for key, each in options.items()}
            if name in _UPLOADS and (name == "new_tensor" or not (placed and placed[0])):
                assert self._graph is None, "a graph would freeze what is uploaded"
                if not options.get("non_blocking"):
                    self._wait()
                return self._launched(lambda: function(*arguments, **options).clone(), name, (), {})
            return self._launched(function, name, arguments, options)
        if not any(placed) or name == "untyped_storage":
            return function(*arguments, **options)
        if name in _READS:
            self._wait()
            return function(arguments[0].clone())
        on_host = [tensor for tensor, there in zip(given, placed, strict=True) if not there and tensor.ndim]
        arrays = any(isinstance(each, np.ndarray) and each.ndim for each in arguments)
        if on_host or name in ("numpy", "__array__") or (arrays and "item" not in name):
            raise RuntimeError(f"{name} mixes the card and the host")
        if arrays or (name == "__getitem__" and any(each.dtype == torch.bool for each in given[1:])):
            self._wait()
        return self._launched(function, name, arguments, options)

    def _launched(self, function, name, arguments, options):
        result = function(*arguments, **options)
        made = [(index, tensor) for index, tensor in enumerate(_tensors(result)) if not _on_card(tensor)]
        for _, tensor in made:
            if tensor.untyped_storage().nbytes() > self.largest:
                raise torch.OutOfMemoryError("CUDA out of memory")
            tensor.untyped_storage().on_card = True
        if (made and "empty" not in name) or _writes(name, options):
            self.launches += 1
            if self._graph:
                self._graph.calls.append((function, arguments, options, made))
        return result
