"""Users' text files, with errors that name the file."""

import tomllib
from pathlib import Path
from typing import Any

from solvers.errors import InputError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(str(error), path) from None
