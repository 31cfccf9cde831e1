"""Classes of the user's own, named "FILE.py:Class". Their files' texts are read once, and travel as data.

Nothing here reads a file by a name that a stored model or study gives: the caller passes the files.
"""

import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path, PureWindowsPath
from types import ModuleType

from solvers.errors import InputError
from solvers.io.textfile import read_text

Code = Mapping[str, str]
"""The text of each file, by its name without folders."""


def names_code(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r".+\.py:[^\W\d]\w*", name.strip()) is not None


def file_of(name: str) -> str:
    return name.rpartition(":")[0].replace("\\", "/")


def read_code(files: Iterable[str | Path]) -> dict[str, str]:
    code: dict[str, str] = {}
    for file in map(Path, files):
        text = read_text(file)
        if code.setdefault(file.name, text) != text:
            raise InputError("another file of code has the same name", file, hint="Rename one of them.")
    return code


def class_named(name: str, code: Code) -> type:
    file, title = PureWindowsPath(file_of(name)).name, name.rpartition(":")[2]
    if file not in code:
        hint = f"If you trust that file, pass it: --code {file}, or code= in Python."
        raise InputError(f"this needs the class {title} of {file}, and no code runs unless you pass it", hint=hint)
    found = getattr(_module(file, code[file]), title, None)
    if not isinstance(found, type):
        raise InputError(f"it defines no class {title}", file)
    return found


@contextmanager
def blamed(name: str, hint: str | None = None) -> Iterator[None]:
    """Report a failure of the user's code as theirs to mend, with its line."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if type(error).__name__ == "OutOfMemoryError":  # torch's, which is not loaded here
            raise
        file = PureWindowsPath(file_of(name) or name).name
        lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
        key = f"line {lines[-1]}" if lines else None
        raise InputError(f"{type(error).__name__}: {error}", name, key, hint) from error


@cache
def _module(file: str, text: str) -> ModuleType:
    module = ModuleType(f"pinnsmith_user_{sha256(text.encode()).hexdigest()[:16]}")
    module.__file__ = file
    # Dataclasses look their module up.
    sys.modules[module.__name__] = module
    with blamed(file):
        exec(compile(text, file, "exec", dont_inherit=True), vars(module))
    return module
