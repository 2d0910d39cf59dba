"""One connection to the SQLite file: its driver, its transactions and its errors."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import Connection, Engine, Executable, Row, Table, create_engine
from sqlalchemy.exc import DBAPIError, StatementError
from sqlalchemy.pool import NullPool

from pi_memory.model.errors import (
    BadInput,
    PiMemoryError,
    StoreDamaged,
    StoreLocked,
    StoreUnavailable,
    StoreUnwritable,
)
from pi_memory.store.driver import Access, address, driver

LOCK_SECONDS = 60.0

_BUSY = 5
# Fewer than an empty store has, so that a copy is never over in one step.
_STEP_PAGES = 16
_PRAGMAS = ("secure_delete = ON", "synchronous = FULL", "temp_store = MEMORY")

AnyRow = Row[*tuple[Any, ...]]
Parameters = Mapping[str, Any] | Sequence[Any]

# The driver's connection that SQLAlchemy is to take over next.
_opening: ContextVar[Any] = ContextVar("opening")


class Database:
    """Transactions nest: only the outermost begins and commits. Threads take turns."""

    def __init__(
        self, path: Path, lock_seconds: float = LOCK_SECONDS, access: Access = Access.WRITE
    ) -> None:
        self.path = path
        self.lock_seconds = lock_seconds
        # Filled in by `Rows`, so that a purge reaches every table that holds prose.
        self.prose_columns: dict[Table, tuple[str, ...]] = {}
        self._turn = threading.RLock()
        self._writing: bool | None = None
        self._driver = driver()
        self.connect(access)

    def connect(self, access: Access = Access.WRITE) -> None:
        """At first, or again after `close`."""
        try:
            self._connect(access)
        except StoreUnwritable:
            if access is not Access.WRITE:
                raise
            self._connect(Access.READ_IN_PLACE)

    def _connect(self, access: Access) -> None:
        with self.translated():
            raw = self._driver.connect(
                address(self.path, access),
                uri=True,
                timeout=self.lock_seconds,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                for pragma in _PRAGMAS:
                    raw.execute(f"PRAGMA {pragma}").fetchall()
            except BaseException:
                raw.close()
                raise
            self.raw, self._access = raw, access
            self.has_vectors = _load_vectors(raw)
            self.connection = _wrapped(raw, self._driver)
            # Only in SQLAlchemy's books, so that Alembic leaves committing to `transaction`.
            self.connection.begin()

    @property
    def in_transaction(self) -> bool:
        return self._writing is not None

    def rows(self, statement: Executable | str, parameters: Parameters = ()) -> Sequence[AnyRow]:
        """Run a statement and fetch all that it returns. A list of parameters runs it for each."""
        if isinstance(parameters, list) and not parameters:
            return []
        with self._turn, self.translated():
            if isinstance(statement, str):
                # Straight to the driver, at a tenth of the cost. Its rows are plain tuples.
                run = self.raw.executemany if isinstance(parameters, list) else self.raw.execute
                found: Sequence[AnyRow] = run(statement, parameters).fetchall()
                return found
            result = self.connection.execute(statement, parameters or None)
            return result.all() if result.returns_rows else []

    def scalar(self, statement: Executable | str, parameters: Parameters = ()) -> Any:
        found = self.rows(statement, parameters)
        return found[0][0] if found else None

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        with self._turn:
            if self._writing is not None:
                if write and not self._writing:
                    raise RuntimeError("A write cannot begin inside a read.")
                yield
                return
            if write and self._access is Access.READ_IN_PLACE:
                self._connect_to_write()
            # IMMEDIATE waits for the lock now; an upgrade later could only fail.
            self.rows("BEGIN IMMEDIATE" if write else "BEGIN")
            self._writing = write
            try:
                yield
                self.rows("COMMIT")
            finally:
                self._writing = None
                if not self.connection.invalidated and self.raw.in_transaction:
                    self.raw.execute("ROLLBACK")

    def _connect_to_write(self) -> None:
        """There may be room by now. SQLite shares a read-only log index within a process."""
        self.connection.close()
        try:
            self._connect(Access.WRITE)
        except StoreUnavailable:
            self._connect(Access.READ_IN_PLACE)
            raise

    def wait_for_locks(self, seconds: float) -> None:
        with self._turn:
            self.lock_seconds = seconds
            self.rows(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    @contextmanager
    def lock_timeout(self, seconds: float) -> Iterator[None]:
        """Wait no longer than this for another process's lock."""
        with self._turn:
            self.rows(f"PRAGMA busy_timeout = {int(min(seconds, self.lock_seconds) * 1000)}")
            try:
                yield
            finally:
                self.wait_for_locks(self.lock_seconds)

    def copy_to(self, target: "Database") -> None:
        """Copy a consistent snapshot into a new database."""
        with self._turn, target.translated():
            self.raw.backup(target.raw)

    def copy_over(self, target: "Database", first: Callable[[], None]) -> None:
        """Replace a database that is in use, as one transaction there.

        `first` runs once no one else can write to it, and stops the copy if it raises.
        """
        waiting = [first]

        def stepped(status: int, _left: int, _total: int) -> None:
            if status == _BUSY:
                raise target._explain("locked")
            while waiting:
                waiting.pop()()

        with self._turn, target._turn, target.translated():
            self.raw.backup(target.raw, pages=_STEP_PAGES, progress=stepped)

    def close(self) -> None:
        with self._turn:
            self.connection.close()

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, self._driver.Error) as error:
            raise self._explain(str(getattr(error, "orig", error))) from error
        except (UnicodeEncodeError, StatementError) as error:
            if not isinstance(getattr(error, "orig", error), UnicodeEncodeError):
                raise
            raise BadInput("Some text is not valid UTF-8. Convert it to UTF-8.") from None
        except msgspec.DecodeError as error:
            raise damaged(self.path, "a field is not valid JSON") from error

    def _explain(self, cause: str) -> PiMemoryError:
        if "closed database" in cause:
            return StoreUnavailable(f"{self.path} has been closed. Open it again.")
        if "locked" in cause or "busy" in cause:
            return StoreLocked(
                f"Another process has kept {self.path} locked. Let it finish and try again."
            )
        if any(sign in cause for sign in ("malformed", "not a database", "corrupt", "no such")):
            return damaged(self.path, cause)
        if any(sign in cause for sign in ("full", "disk I/O", "readonly", "unable to open")):
            return StoreUnwritable(
                f"{self.path} could not be written ({cause}), and this change was not made. "
                "Free some disk space, or check that you may write there, and try again."
            )
        return StoreUnavailable(
            f"{self.path} refused the operation: {cause}. Run `pi-memory doctor`."
        )


def slots(values: Iterable[object]) -> str:
    """A placeholder for each value, to go inside `IN (...)`."""
    return ", ".join("?" for _ in values)


def damaged(path: Path, cause: str) -> StoreDamaged:
    return StoreDamaged(
        f"{path} is damaged or is not a pi-memory store ({cause}). It was left as it is. "
        "Bring back a backup with `pi-memory restore FILE`."
    )


def _wrapped(raw: Any, module: Any) -> Connection:
    token = _opening.set(raw)
    try:
        return _shared_engine(module).connect()
    finally:
        _opening.reset(token)


@cache
def _shared_engine(module: Any) -> Engine:
    """One for the process, so that opening the store again compiles no statement again."""
    return create_engine(
        "sqlite://",
        module=module,
        creator=_opening.get,
        poolclass=NullPool,
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,
        json_serializer=lambda value: msgspec.json.encode(value).decode(),
        json_deserializer=msgspec.json.decode,
    )


def _load_vectors(raw: Any) -> bool:
    try:
        import sqlite_vec

        raw.enable_load_extension(True)
        sqlite_vec.load(raw)
        raw.enable_load_extension(False)
    except Exception:  # a missing package, method or library: all mean recall by keyword
        return False
    return True
