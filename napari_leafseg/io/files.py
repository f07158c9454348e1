"""Hashing content, and writing files so that a reader sees all or nothing."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

import numpy as np

from napari_leafseg.errors import LeafsegError

_UNFINISHED = ".leafseg-"


def file_hash(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise LeafsegError(f"Cannot read {path}: {error.strerror}.") from error


def recent_file_hash(path: Path) -> str:
    """Like `file_hash`, but a file is not read again while its size and times are the same."""
    try:
        status = path.stat()
    except OSError:
        return file_hash(path)  # which says what is wrong
    return _hash_in_state(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(256)
def _hash_in_state(path: Path, *state: int) -> str:
    return file_hash(path)


def array_hash(array: np.ndarray) -> str:
    """Return the SHA-256 of an array's type, shape and values, in hexadecimal."""
    content = hashlib.sha256(f"{array.dtype.str}{array.shape}".encode())
    content.update(np.ascontiguousarray(array).data)
    return content.hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which takes the place of `path` if the block succeeds."""
    temporary = path.with_name(f"{_UNFINISHED}{uuid4().hex[:12]}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        temporary.replace(path)
    except OSError as error:
        hint = " If another program has it open, close it there."
        raise LeafsegError(
            f"Cannot write {path}: {error.strerror or error}."
            + (hint if isinstance(error, PermissionError) else "")
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def remove_unfinished(folder: Path, subfolders: Iterable[str]) -> None:
    """Remove what `replacing` left in a folder and below `subfolders` when it was killed."""
    name = _UNFINISHED + "[0-9a-f]" * 12 + ".*"
    for pattern in name, *(f"{subfolder}/**/{name}" for subfolder in subfolders):
        for path in folder.glob(pattern):
            with suppress(OSError):
                path.unlink()


def check_writable(path: Path) -> None:
    """Fail now, rather than after long work, if no file can be made in the folder of `path`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise LeafsegError(f"Cannot write {path}: {error.strerror}.") from error
