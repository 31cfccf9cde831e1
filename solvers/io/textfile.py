"""Users' text files, with errors that name the file."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from solvers.errors import InputError

MAX_TOML_BYTES = 1_000_000
_MAX_KEY = 120
_PASTED = str.maketrans("\u00a0“”−", ' ""-')


@contextmanager
def located(file: object = None, key: str | None = None) -> Iterator[None]:
    """Give an InputError raised inside the file and the key that it lacks."""
    try:
        yield
    except InputError as error:
        short = key if key is None or len(key) <= _MAX_KEY else f"{key[:_MAX_KEY]}..."
        raise InputError(error.cause, error.file or file, error.key or short, error.hint) from None


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        stream = path.open(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(f"it cannot be read: {getattr(error, 'strerror', error)}", path) from None
    try:
        with stream, located(file=path):
            yield stream
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text", path, hint="Save it as UTF-8 (in a spreadsheet: CSV UTF-8).") from None


def read_text(path: Path, limit: int = MAX_TOML_BYTES) -> str:
    with open_text(path) as stream:
        text = stream.read(limit + 1)
        if len(text) > limit:
            raise InputError(f"it is larger than {limit // 1_000_000} MB")
        return text


def parse_toml(text: str) -> dict[str, Any]:
    text = re.sub(r"(?m)^```\w*[ \t]*$", "", text.translate(_PASTED))  # a fence copied along with an example
    # TOML wants quotes round a key such as ν, which nobody types.
    text = re.sub(r"(?m)^([ \t]*)(\w+)(?=[ \t]*=)", lambda m: m[0] if m[2].isascii() else m[1] + json.dumps(m[2]), text)
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        hint = 'Put expressions in straight double quotes, like "2*pi", and write decimals like 0.5.'
        raise InputError(f"it is not valid TOML: {error}", hint=hint) from None


def read_toml(path: Path) -> dict[str, Any]:
    with located(file=path):
        return parse_toml(read_text(path))
