"""Output that is never half-written and never silently takes the place of an earlier result."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from solvers.errors import InputError

_TAKEN = "Choose another name, or pass --overwrite."
_ELSEWHERE = "Choose another --out."
_OURS = ".pinnsmith-"
"""Begins the names of locks and scratch files, which a killed run leaves behind."""
_LOCK = f"{_OURS}lock"


def check_writable(path: str | Path, overwrite: bool = False, *, file: bool = False) -> None:
    """Refuse now, before any long work, a directory or a `file` that could not be written."""
    path = Path(path)
    with _reported(path):
        if path.exists() and not (path.is_file() if file else path.is_dir()):
            raise InputError(f"it is not a {'file' if file else 'directory'}", path, hint="Choose another name.")
        if path.exists() and not overwrite and (file or any(not p.name.startswith(_OURS) for p in path.iterdir())):
            raise InputError("it already exists" if file else "it is not empty", path, hint=_TAKEN)
        home = path.parent if file else path
        tempfile.TemporaryFile(dir=next(p for p in (home, *home.absolute().parents) if p.exists())).close()


def check_target(path: Path, overwrite: bool, suffixes: Collection[str]) -> None:
    """For a file whose ending chooses its format."""
    if path.suffix.lower() not in suffixes:
        raise InputError("its ending names no format for this", path, hint=f"Use {' or '.join(suffixes)}.")
    check_writable(path, overwrite, file=True)


@contextmanager
def new_file(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only if the block ends well."""
    path = Path(path)
    check_writable(path, overwrite, file=True)
    scratch = path.with_name(f".{uuid4().hex[:8]}-{path.name}")
    with _reported(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            check_writable(path, overwrite, file=True)
            os.replace(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)


def write_file(path: str | Path, content: bytes, overwrite: bool = False) -> None:
    with new_file(path, overwrite) as scratch:
        scratch.write_bytes(content)


def write_directory(path: str | Path, files: Mapping[str, bytes], overwrite: bool = False) -> None:
    """Write all the files or none. `overwrite` replaces files of the same names and leaves any others."""
    with claimed(path, overwrite) as directory:
        fill(directory, files)


@contextmanager
def claimed(path: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """Hold a directory against other runs, to `fill` it. The claim ends with the process, however that ends."""
    path = Path(path)
    check_writable(path, overwrite)
    made = [directory for directory in (path, *path.parents) if not directory.exists()]
    lock = FileLock(path / _LOCK, blocking=False)
    with _reported(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError("another run is writing there", path, hint="Choose another name.") from None
    try:
        check_writable(path, overwrite)  # another run may have finished since the first look
        yield path
    finally:
        with suppress(OSError):
            (path / _LOCK).unlink()
        lock.release()
        with suppress(OSError):
            for directory in made:
                directory.rmdir()  # only if it is still empty


def fill(directory: Path, files: Mapping[str, bytes]) -> None:
    """Put all the files in a claimed directory, in their order, or none."""
    scratch = directory / f"{_OURS}partial-{uuid4().hex[:8]}"
    with _reported(directory):
        try:
            for name, content in files.items():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(content)
            for name in files:
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(scratch / name, directory / name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def spare_inputs(targets: Iterable[Path], inputs: Collection[Path]) -> None:
    """Refuse to write over a file that the run reads, under whatever name or link."""
    for target in targets:
        if any(same_file(target, source) for source in inputs):
            raise InputError("it is one of this run's inputs, which are never replaced", target, hint=_ELSEWHERE)


def same_file(one: Path, other: Path) -> bool:
    return os.path.isfile(one) and os.path.isfile(other) and one.samefile(other)


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"it cannot be written: {error.strerror}", path) from None
