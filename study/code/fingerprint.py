"""What identifies a user's objective: its code, but not the comments, the spacing or the code that starts a search."""

import ast
import hashlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from numbers import Number
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, NoneType, SimpleNamespace
from typing import Any

import numpy as np

from solvers.errors import InputError
from study.digests import digest, syntax_of

_PLAIN = (str, bytes, Number, NoneType, PurePath, range)


def of_files(files: Iterable[Path], folder: Path) -> str:
    """Covers the files, and every module in the folder that they import, directly or not."""
    trees: dict[Path, str] = {}
    waiting = list(files)
    while waiting:
        if (file := waiting.pop()) not in trees:
            tree = syntax_of(_read(file), file)
            trees[file] = ast.dump(tree)
            waiting += _imported(tree, file, folder)
    return digest(sorted(trees.values()))


def of_function(function: object, folder: Path) -> str:
    """Covers the function and what it can reach: its closure, the globals that it names, and the user's modules."""
    return digest(_Walk(folder).meaning(function))


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}", file) from None


def _imported(tree: ast.Module, file: Path, folder: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from _files_of((alias.name for alias in node.names), folder)
        elif isinstance(node, ast.ImportFrom):
            base = file.joinpath(*[".."] * node.level).resolve() if node.level else folder
            yield from _files_of((f"{node.module or ''}.{alias.name}" for alias in node.names), base)


def _files_of(modules: Iterable[str], folder: Path) -> Iterator[Path]:
    for module in modules:
        place = folder
        for part in filter(None, module.split(".")):
            place /= part
            yield from (file for file in (place.with_name(f"{part}.py"), place / "__init__.py") if file.is_file())


def is_installed(file: Path) -> bool:
    return (
        "site-packages" in file.parts or "dist-packages" in file.parts or file.is_relative_to(Path(ast.__file__).parent)
    )


class _Walk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seen: dict[int, Any] = {}

    def meaning(self, value: Any) -> Any:
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, set | frozenset):
            return sorted(json.dumps(self.meaning(item)) for item in value)
        if isinstance(value, tuple):
            return [self.meaning(item) for item in value]
        if id(value) in self.seen:
            return "again"
        self.seen[id(value)] = value
        return self.meaning(self._parts(value))

    def _parts(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return tuple(value.items())
        if isinstance(value, list):
            return tuple(value)
        if isinstance(value, ModuleType):
            own = self._is_own(value.__name__) and getattr(value, "__file__", None)
            return of_files([Path(own)], self.folder) if own else value.__name__
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, partial):
            return value.func, value.args, value.keywords
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            members = vars(value).items() if self._is_own(value.__module__) else ()
            return value.__qualname__, tuple(item for item in members if item[0] not in ("__doc__", "__firstlineno__"))
        if hasattr(value, "__array__"):
            array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
            content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
            return array.shape, hashlib.sha256(content).hexdigest()
        whole = self._is_own(type(value).__module__) or isinstance(value, Namespace | SimpleNamespace)
        state = getattr(value, "__dict__", {}).items()
        wrapped = getattr(value, "__wrapped__", None)
        return type(value), wrapped, tuple(item for item in state if whole or isinstance(item[1], _PLAIN))

    def _function(self, function: FunctionType) -> Any:
        if not self._is_own(function.__globals__.get("__name__", "__main__")):
            return function.__qualname__, getattr(function, "__wrapped__", None)
        names, closure = sorted(set(_names(function.__code__))), []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that has no value yet
                closure.append(cell.cell_contents)
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        imported = of_files(_files_of(names, self.folder), self.folder)
        return function.__code__, function.__defaults__, function.__kwdefaults__, closure, used, imported

    @staticmethod
    def _is_own(module: str) -> bool:
        if module == "__main__" or module not in sys.modules:
            return True
        file = getattr(sys.modules[module], "__file__", None)
        return file is not None and not is_installed(Path(file)) and module.partition(".")[0] != "pinnsmith"


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
