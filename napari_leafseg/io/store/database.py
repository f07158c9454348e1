"""The SQLite connection under a project: its format check, its lock and its transactions."""

import errno
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import RLock

from filelock import FileLock, Timeout

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import replacing
from napari_leafseg.io.store.schema import APPLICATION_ID, SCHEMA, VERSION

_CHECKED_WHOLE_BYTES = 20_000_000
_FULL = "the disk is full. Your earlier work is safe. Free some space, and do this step again."
_READ_ONLY = (
    "it or its folder is read-only. Your earlier work is safe. "
    'Go on in a copy: press "Work on a copy" in the window, or run "leafseg export PROJECT --out '
    'DIR" and use that folder. Or get the right to write there.'
)
_SQLITE_ADVICE = {sqlite3.SQLITE_FULL: _FULL, sqlite3.SQLITE_READONLY: _READ_ONLY}
_SYSTEM_ADVICE = {errno.ENOSPC: _FULL, errno.EACCES: _READ_ONLY, errno.EROFS: _READ_ONLY}

_open_paths: list[Path] = []


class ProjectError(LeafsegError):
    """The project's file cannot be read or written."""


class ProjectInUse(ProjectError):
    """Another window or command is writing to the project."""


class Database:
    """One connection, which threads take turns to use."""

    def __init__(self, path: Path, *, create: bool, read_only: bool) -> None:
        self.path = path
        self.rollbacks = 0
        self._turn = RLock()
        with self._plain_errors(), ExitStack() as resources:
            # Closing any other handle of the file would drop this process's SQLite locks on it.
            if (not create or path.exists()) and path not in _open_paths:
                _check_header(path)
            _open_paths.append(path)
            resources.callback(_open_paths.remove, path)
            if not read_only:
                path.parent.mkdir(parents=True, exist_ok=True)
                resources.enter_context(writer_lock(path))
                if not path.exists():
                    with replacing(path) as new, closing(sqlite3.connect(new)) as connection:
                        connection.executescript(SCHEMA)
            # Readers too open it for writing, to roll back what a killed writer left half done.
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            resources.callback(self._connection.close)
            for check in _checks(path):
                with self.unpacking():
                    if self._connection.execute(f"PRAGMA {check}").fetchone() != ("ok",):
                        raise self._damage()
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute(f"PRAGMA query_only = {int(read_only)}")
            self._resources = resources.pop_all()

    def close(self) -> None:
        with self._turn:
            self._resources.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Yield the connection. All that the block writes is saved, or none of it. Blocks nest."""
        with self._turn, self._plain_errors():
            connection = self._connection
            outermost = not connection.in_transaction
            connection.execute("SAVEPOINT edit")
            try:
                yield connection
                connection.execute("RELEASE edit")
            except BaseException:
                self.rollbacks += 1
                if outermost:
                    connection.rollback()
                elif connection.in_transaction:  # a full disk has rolled back already
                    connection.execute("ROLLBACK TO edit")
                    connection.execute("RELEASE edit")
                raise

    @contextmanager
    def unpacking(self) -> Iterator[sqlite3.Connection]:
        """Like `transaction`, for a block that only reads: what makes no sense to it is damage."""
        with self.transaction() as connection:
            try:
                yield connection
            except (ValueError, TypeError, LookupError, AttributeError, EOFError) as error:
                raise self._damage() from error

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if not (code := getattr(error, "sqlite_errorcode", 0)):  # text that is not UTF-8
                raise self._damage() from error
            raise self._refusal(str(error), _SQLITE_ADVICE.get(code & 0xFF)) from error
        except sqlite3.IntegrityError, sqlite3.ProgrammingError:
            raise
        except (sqlite3.DatabaseError, zlib.error, json.JSONDecodeError) as error:
            raise self._damage() from error
        except OSError as error:
            raise self._refusal(error.strerror, _SYSTEM_ADVICE.get(error.errno or 0)) from error

    def _damage(self) -> ProjectError:
        return ProjectError(f"The project {self.path} is damaged. Restore it from a copy.")

    def _refusal(self, cause: str | None, advice: str | None) -> ProjectError:
        if advice:
            return ProjectError(f"Cannot save in the project {self.path}: {advice}")
        return ProjectError(f"Cannot use the project {self.path}: {cause}.")


def lock_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


@contextmanager
def writer_lock(path: Path) -> Iterator[None]:
    """Hold the right to write the project at `path`. The system frees it if the process dies."""
    lock = FileLock(lock_file(path), thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise ProjectInUse(
            f"The project {path} is open in another window or command. Close it there first."
        ) from error
    try:
        yield
    finally:
        lock.release()


def _checks(path: Path) -> tuple[str, ...]:
    """A large project's leaves take seconds to go through. Their damage shows as they are read."""
    if path.stat().st_size < _CHECKED_WHOLE_BYTES:
        return ("integrity_check(1)",)
    return tuple(f"quick_check({table})" for table in ("settings", "series", "frames"))


def _check_header(path: Path) -> None:
    # Read without SQLite, which may write to another program's database just by opening it.
    with path.open("rb") as file:
        header = file.read(100)
    if header[:16] != b"SQLite format 3\0" or int.from_bytes(header[68:72]) != APPLICATION_ID:
        raise ProjectError(f"{path} is not a LeafSeg project, or it is damaged.")
    if int.from_bytes(header[60:64]) > VERSION:
        raise ProjectError(f"{path} was saved by a newer napari-leafseg. Upgrade to open it.")
