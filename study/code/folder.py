"""The folder in which a user's code lies, and how a worker comes to stand in it."""

import atexit
import io
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

from solvers.errors import InputError

MOST_BYTES, MOST_FILES = 100_000_000, 10_000
_OUR_PACKAGES = ("study", "worker", "solvers", "dashboards")
_NEEDED_BY_TRIALS = ("study.trial", "study.importance.design")
_LEFT_BEHIND = (".pyc", ".db", ".db-wal", ".db-shm", ".db.lock")


@dataclass(frozen=True)
class InPlace:
    """For workers on the caller's machine: they get its working directory, its home and its import path."""

    path: Path
    directory: Path = field(default_factory=Path.cwd)
    home: Path = field(default_factory=Path.home)
    import_path: list[str] = field(default_factory=lambda: [os.path.abspath(entry) for entry in sys.path])

    def enter(self) -> Path:
        os.chdir(self.directory)
        os.environ["HOME"] = str(self.home)
        sys.path += [entry for entry in self.import_path if entry not in sys.path]
        return _importable(self.path)


@dataclass(frozen=True)
class Packed:
    """For workers that share no files with the caller: each unpacks a copy, and works in it."""

    archive: bytes = field(repr=False)

    @classmethod
    def of(cls, path: Path) -> "Packed":
        size, buffer = 0, io.BytesIO()
        with zipfile.ZipFile(buffer, "w", strict_timestamps=False) as archive:
            for count, file in enumerate(_travelling(path), 1):
                size += file.stat().st_size
                if size > MOST_BYTES or count > MOST_FILES:
                    cause = f"the workers need a copy, and it is over {MOST_BYTES // 10**6} MB or {MOST_FILES:,} files"
                    hint = "Give the code a folder of its own, and read large data from a path that all nodes share."
                    raise InputError(cause, path, hint=hint)
                archive.write(file, file.relative_to(path))
        return cls(buffer.getvalue())

    def enter(self) -> Path:
        # A node's private home goes when the node does, also if this worker is killed.
        path = Path(tempfile.mkdtemp(prefix="code-", dir=os.environ.get("PINNSMITH_RAY_HOME")))
        atexit.register(shutil.rmtree, path, ignore_errors=True)
        zipfile.ZipFile(io.BytesIO(self.archive)).extractall(path)
        os.chdir(path)
        return _importable(path)


Folder = InPlace | Packed


def folder_for(path: Path, shared: bool) -> Folder:
    return InPlace(path) if shared else Packed.of(path)


def _travelling(path: Path) -> Iterator[Path]:
    """All but hidden files, which may hold secrets, virtual environments and databases."""
    for parent, folders, files in os.walk(path, followlinks=True):
        here = Path(parent)
        folders[:] = [name for name in sorted(folders) if not (name.startswith(".") or _is_outside(here / name))]
        kept = (here / name for name in sorted(files) if not (name.startswith(".") or name.endswith(_LEFT_BEHIND)))
        yield from (file for file in kept if file.is_file() and os.access(file, os.R_OK))


def _is_outside(folder: Path) -> bool:
    circular = folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())
    return circular or any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def _importable(path: Path) -> Path:
    """A user's solvers.py gets its name. What this worker needs of our package of that name is loaded by then."""
    sys.path.insert(0, str(path))
    for name in _OUR_PACKAGES:
        theirs, ours = PathFinder.find_spec(name, [str(path)]), sys.modules.get(name)
        if theirs and ours and theirs.origin != ours.__file__:
            for needed in _NEEDED_BY_TRIALS:
                import_module(needed)
            del sys.modules[name]
    return path
