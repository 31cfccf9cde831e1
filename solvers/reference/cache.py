"""Classical solutions kept on disk, so that each is computed once however many workers ask for it."""

import hashlib
import io
import os
import zipfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from solvers.errors import InputError
from solvers.io.atomic import write_file
from solvers.problem.problem import Samples
from solvers.reference.reference import Reference

FORMAT = 2
"""Part of every entry's name. Raise it when the solvers or the meaning of a problem file change."""


def cached(key: str, compute: Callable[[], Reference | None]) -> Reference | None:
    """That there is no solution is kept too. A cache that cannot be read or written only costs time."""
    home = Path(os.environ.get("PINNSMITH_CACHE") or user_cache_path("pinnsmith"))
    path = home / f"reference-{FORMAT}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    with ExitStack() as stack:
        with suppress(OSError):
            home.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock"), timeout=600))
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return _decode(path.read_bytes())
        reference = compute()
        with suppress(InputError):
            write_file(path, _encode(reference), overwrite=True)
        return reference


def _encode(reference: Reference | None) -> bytes:
    stream = io.BytesIO()
    if reference is None:
        np.savez(stream, method="")
    else:
        np.savez(stream, method=reference.method, own_error=reference.own_error, **vars(reference.samples))
    return stream.getvalue()


def _decode(content: bytes) -> Reference | None:
    with np.load(io.BytesIO(content)) as entry:
        if not (method := str(entry["method"])):
            return None
        return Reference("classical", Samples(entry["points"], entry["values"]), float(entry["own_error"]), method)
