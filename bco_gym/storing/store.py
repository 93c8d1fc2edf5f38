"""The SQLite file in a results folder."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path

from ..inputs import InputError
from ..rules import RULES
from . import tables
from .records import Records
from .tables import APPLICATION_ID, FORMAT_VERSION

FILE_NAME = "results.sqlite"
LOCK_WAIT_SECONDS = 120


class Store:
    """A folder's runs. Every write is one transaction, and no write replaces a finished run.

    With `create` it is opened for writing, which upgrades an older format. Reading changes nothing.

    It keeps SQLite's rollback journal: unlike a write-ahead log, that can be read on a full or
    read-only disk, and works on network file systems.
    """

    def __init__(self, folder: str | PathLike[str], *, create: bool = False) -> None:
        self.path = Path(folder) / FILE_NAME
        if create:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"Cannot use {folder} as a results folder: {error.strerror}.") from None
        elif not self.path.is_file():
            raise InputError(f"{folder} holds no {FILE_NAME}. Make one with: bco-gym run --out {folder}")
        with self._transaction(write=create) as database:
            if _pragma(database, "schema_version"):
                self._verify(database)
            elif not create:
                raise InputError(f"{self.path} holds no runs yet.")
            if create and tables.version(database) < FORMAT_VERSION:
                tables.create(database)

    def read(self, runs_of: Iterable[str] | None = None) -> Records:
        """Everything, superseded versions included. `runs_of` spares reading the runs of other agent keys."""
        with self._transaction() as database:
            return tables.read(database, runs_of)

    def add(self, records: Records) -> None:
        """Add what is new. Adding the same records twice changes nothing."""
        with self._transaction(write=True) as database:
            tables.add(database, records)

    def _verify(self, database: sqlite3.Connection) -> None:
        if _pragma(database, "application_id") != APPLICATION_ID:
            raise InputError(f"{self.path} is not a bco-gym store. It is untouched: choose another folder.")
        if (version := tables.version(database)) not in (1, FORMAT_VERSION):
            raise InputError(
                f"{self.path} is in format {version}, newer than the format {FORMAT_VERSION} that this "
                "release reads. It is untouched: upgrade bco-gym, or choose another folder."
            )
        if _pragma(database, "integrity_check(1)") != "ok" or _pragma(database, "foreign_key_check"):
            raise self._damaged("it fails SQLite's integrity check")
        stored = [] if version == 1 else database.execute("SELECT DISTINCT rules FROM envs")
        if strange := sorted({rule for (rules,) in stored for rule in json.loads(rules)}.difference(RULES)):
            raise InputError(
                f"{self.path} has runs under a rule that this release lacks: {', '.join(strange)}. "
                "It is untouched: upgrade bco-gym, or choose another folder."
            )

    def _damaged(self, symptom: object) -> InputError:
        return InputError(
            f"{self.path} is damaged ({symptom}). It is untouched: restore a copy, or choose another folder."
        )

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)) as database:
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield database
                database.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            if not getattr(error, "sqlite_errorname", "").startswith(_DISK_ERRORS):
                raise self._damaged(error) from None
            raise InputError(
                f"Cannot {'write to' if write else 'read'} {self.path}: {error}. The runs in it are safe. "
                "Check the disk's free space and permissions, then run again to resume."
            ) from None


_DISK_ERRORS = tuple(f"SQLITE_{name}" for name in ("FULL", "IOERR", "READONLY", "CANTOPEN", "BUSY", "PERM"))


def _pragma(database: sqlite3.Connection, name: str) -> object:
    row = database.execute(f"PRAGMA {name}").fetchone()
    return row and row[0]
