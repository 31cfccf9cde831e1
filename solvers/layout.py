"""The files of a solution's directory. Loads no torch."""

import os
from pathlib import Path

from solvers.errors import InputError

MODEL = "model.safetensors"
RESULT = "result.json"
HISTORY = "history.json"
RECIPE = "recipe.toml"
PAGE = "report.html"
PORTABLE = (".onnx", ".pt2")
"""The endings of a model that has been exported."""


def path_of(value: object, key: str) -> Path:
    if not isinstance(value, str | os.PathLike) or not value or "\0" in str(value):
        raise InputError(f"it must be a path, not {value!r:.60}", key=key)
    return Path(value)
