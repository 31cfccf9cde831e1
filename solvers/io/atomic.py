"""Output that is never half-written and never silently takes the place of an earlier result."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from solvers.errors import InputError

_TAKEN = "Choose another name, or pass --overwrite."


def check_writable(path: str | Path, overwrite: bool = False, *, file: bool = False) -> None:
    """Refuse now, before any long work, a directory or a `file` that could not be written."""
    path = Path(path)
    with _reported(path):
        if path.exists() and not (path.is_file() if file else path.is_dir()):
            raise InputError(f"it is not a {'file' if file else 'directory'}", path, hint="Choose another name.")
        if path.exists() and not overwrite and (file or any(path.iterdir())):
            raise InputError("it already exists" if file else "it is not empty", path, hint=_TAKEN)
        home = path.parent if file else path
        tempfile.TemporaryFile(dir=next(p for p in (home, *home.absolute().parents) if p.exists())).close()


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
    path = Path(path)
    check_writable(path, overwrite)
    with _reported(path):
        existed = path.exists()
        scratch = (path if existed else path.parent) / f".partial-{uuid4().hex[:8]}"
        scratch.mkdir(parents=True)
        try:
            for name, content in files.items():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(content)
            if not existed:
                scratch.rename(path)
                return
            for name in files:
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(scratch / name, path / name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"it cannot be written: {error.strerror}", path) from None
