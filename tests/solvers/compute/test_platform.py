"""What is asked of torch's private API and of the C library's allocator."""

import os
import platform
import subprocess
import sys

import pytest
import torch

from solvers.compute import onednn

ALLOCATING = """
import ctypes, sys, types
sys.modules["torch"] = types.SimpleNamespace(device=None, dtype=None)
import numpy as np
from solvers.compute.memory import freed_memory_kept

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096

def kept():
    before = resident()
    np.ones(20 << 20, np.uint8)
    return resident() - before > 10 << 20

start = resident()
with freed_memory_kept():
    inside = kept()
print(inside, resident() - start > 10 << 20, kept())
"""


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this build of torch has no oneDNN")
@pytest.mark.parametrize("transposed", [False, True])
def test_onednns_private_product_is_still_there_and_right(transposed):
    left, right = torch.randn(2, 20, 20, generator=torch.Generator().manual_seed(0))
    right = right.T if transposed else right
    torch.testing.assert_close(onednn.inner(left, right), left @ right.T)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the allocator is not glibc's")
def test_freed_memory_is_kept_only_while_training_and_the_callers_own_setting_stands():
    def observed(**settings):
        command = [sys.executable, "-c", ALLOCATING]
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=True).stdout

    assert observed().split()[:2] == ["True", "False"]
    assert observed(MALLOC_MMAP_THRESHOLD_="131072").split() == ["False"] * 3
