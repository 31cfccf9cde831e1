"""The one private call into torch: oneDNN's float32 product, which uses AVX-512 where torch's default does not."""

import torch
from torch import Tensor

PAYS = torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def inner(left: Tensor, right: Tensor) -> Tensor:
    """left @ right.T"""
    return torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")
