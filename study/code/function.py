"""A user's objective, named as FILE.py:FUNCTION or given as a Python object, on its way to the workers."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import cloudpickle
import optuna

from solvers.errors import InputError
from study.code import fingerprint
from study.code.naming import NAMED
from study.errors import UnfitCode

Function = Callable[[optuna.Trial], Any]


class _ScriptSearches(BaseException):
    """Ends the import of a script where it would begin a search of its own."""


@dataclass(frozen=True)
class Named:
    folder: Path
    file: str
    attribute: str

    @classmethod
    def parse(cls, text: str) -> "Named":
        named = NAMED.fullmatch(text.strip())
        assert named is not None
        file, attribute = Path(named[1]).expanduser(), (named[2] or "").removesuffix("()")
        if not file.is_file():
            raise InputError("there is no such file", file)
        if not all(part.isidentifier() for part in attribute.split(".")):
            raise InputError("name the function to search", file, hint=f"For example: {file}:objective")
        return cls(file.resolve().parent, file.resolve().name, attribute)

    @property
    def label(self) -> str:
        return f"{self.file}:{self.attribute}"

    @property
    def study_name(self) -> str:
        stem = Path(self.file).stem
        return stem if self.attribute == "objective" else f"{stem}.{self.attribute}"

    def fingerprint(self) -> str:
        return f"{self.attribute}:{fingerprint.of_files([self.folder / self.file], self.folder)}"

    def load(self, folder: Path, directions: list[str]) -> Function:
        module = _import(folder / self.file, directions)
        function = None
        with suppress(AttributeError):
            function = attrgetter(self.attribute)(module)
        if not callable(function):
            own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
            hint = f"It defines {', '.join(own)}." if own else "Define it at the top level of the file."
            raise UnfitCode(f"there is no function {self.attribute!r}", self.file, hint=hint)
        return function


def _import(file: Path, directions: list[str]) -> ModuleType:
    """Runs the file as an import would, as far as its own `study.optimize`, which many scripts leave unguarded."""

    def optimize(study: optuna.Study, *_: object, **__: object) -> None:
        if (own := [way.name.lower() for way in study.directions]) != directions:
            hint = f"Give --direction {','.join(own)}."
            raise UnfitCode(f"its own study has the direction {','.join(own)}", file.name, hint=hint)
        raise _ScriptSearches

    def create_study(**options: Any) -> optuna.Study:
        options["storage"] = None
        return create_in_memory(**options)

    name = file.stem if file.stem not in sys.modules else f"own_{file.stem}"
    spec = spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = module_from_spec(spec)
    sys.argv[:], create_in_memory = [str(file)], optuna.create_study
    with (
        suppress(_ScriptSearches),
        patch.object(optuna.Study, "optimize", optimize),
        patch.object(optuna, "create_study", create_study),
    ):
        spec.loader.exec_module(module)
    return module


@dataclass(frozen=True)
class Given:
    """A function of a module travels by its name. One of the running script or notebook travels whole."""

    folder: Path
    label: str
    digest: str
    pickled: bytes = field(repr=False)
    torch_dtype: str | None = None
    """A script's first lines often set this, and they do not run again."""

    @classmethod
    def of(cls, function: Function) -> "Given":
        inner = function.func if isinstance(function, partial) else function
        label = getattr(inner, "__name__", type(inner).__name__).strip("<>")
        module = sys.modules.get(getattr(inner, "__module__", None) or "__main__", sys.modules["__main__"])
        root = _import_root(module)
        with ExitStack() as undo:
            if root is None and module.__name__ != "__main__" and not _is_library(module):
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                pickled = cloudpickle.dumps(function)
            except Exception as error:
                hint = "Create that object inside the function, or name the function as FILE.py:FUNCTION."
                raise InputError(f"it cannot be sent to the workers: {error}", label, hint=hint) from None
        file = None if _is_library(module) else getattr(module, "__file__", None)
        folder = root or (Path(file).resolve().parent if file else Path.cwd())
        dtype = str(sys.modules["torch"].get_default_dtype()).removeprefix("torch.") if "torch" in sys.modules else None
        return cls(folder, label, fingerprint.of_function(function, folder), pickled, dtype)

    @property
    def study_name(self) -> str:
        return self.label

    def fingerprint(self) -> str:
        return self.digest

    def load(self, folder: Path, directions: list[str]) -> Function:
        function = cloudpickle.loads(self.pickled)
        if self.torch_dtype not in (None, "float32"):
            import torch

            torch.set_default_dtype(getattr(torch, str(self.torch_dtype)))
        return function


def _is_library(module: ModuleType) -> bool:
    return fingerprint.is_installed(Path(getattr(module, "__file__", None) or ""))


def _import_root(module: ModuleType) -> Path | None:
    """The folder from which a user's module can be imported under its name, if there is one."""
    if module.__name__ == "__main__" or not getattr(module, "__file__", None) or _is_library(module):
        return None
    path, names = Path(str(module.__file__)).absolute().with_suffix(""), tuple(module.__name__.split("."))
    path = path.parent if path.name == "__init__" else path
    return path.parents[len(names) - 1] if path.parts[-len(names) :] == names else None
