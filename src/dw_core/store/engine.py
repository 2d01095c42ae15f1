"""Opening the store, and its two kinds of transaction.

Every write takes one store-wide lock. Writes are brief and rare, and with them in a single order no rule
has a race to reason about and the audit chain cannot fork.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.config.store import DEFAULT_TIMEOUT, StorePin
from dw_core.errors import StoreUnreachable
from dw_core.store import identity, postgres, sqlite
from dw_core.store.schema import REVISION
from dw_core.store.upgrade import require_known, revision_of, upgrade
from dw_core.store.urls import parse_url, place_of

WRITE_PATIENCE = 3
"""A write may wait this many times as long as a read, as it queues for the lock."""


class Store:
    """The database that holds dw-gate's state. It is migrated on first use, and created unless pinned."""

    def __init__(
        self, url: str, root: Path, pin: StorePin | None = None, timeout: timedelta = DEFAULT_TIMEOUT
    ) -> None:
        self._url = parse_url(url, root)
        self.place = place_of(self._url)
        self.file = Path(self.place) if self._url.get_backend_name() == "sqlite" else None
        self.pinned_id = pin.id if pin and pin.applies_to(self.file) else None
        self._seconds = timeout.total_seconds()
        create_engine = sqlite.create_engine if self.file else postgres.create_engine
        self._engine = create_engine(self._url, self._seconds)
        self._ready = False
        self.read_only = False
        """Set it to have every write refused, also one that would create or migrate the store."""

    def read(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one consistent snapshot."""
        return self._transaction(write=False)

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction under the store-wide lock. It commits unless it raises."""
        return self._transaction(write=True)

    @contextmanager
    def as_it_is(self, *, write: bool) -> Iterator[Connection]:
        """A transaction on the database, which may have an old store, a moved one, or none."""
        if self.pinned_id and self.file and not self.file.exists():
            raise self._not_the_pinned("there is no such file")
        if self.read_only and self.file and not self.file.exists():
            raise self._unreachable("there is no such file")
        if self.read_only and write:
            raise self._unreachable("it would have to be set up or migrated, and this command only reads it")
        begin = sqlite.begin if self.file else postgres.begin
        seconds = self._seconds * WRITE_PATIENCE if write else self._seconds
        try:
            with begin(self._engine, seconds, write=write) as connection:
                yield connection
        except TimeoutError as error:
            if not isinstance(error.__cause__, sa.exc.DBAPIError):
                raise  # The caller's own, such as a task's time limit.
            raise StoreUnreachable(
                f"Cannot use the store at {self.place}: it did not answer within {seconds:g} seconds. "
                "Another session may hold a lock, or the connection has frozen. "
                "Try again, and raise `store_timeout` if it is only slow."
            ) from None
        except sa.exc.DBAPIError as error:
            if isinstance(error.orig, sqlite3.Error) != bool(self.file):
                raise  # From the other store of a copy, which will name itself.
            raise self._unreachable(str(error.orig)) from None

    def require_pinned(self, connection: Connection) -> None:
        """Raise StoreUnreachable if a store is pinned and this is not it, whatever its format."""
        if not self.pinned_id:
            return
        revision = revision_of(connection)
        if revision is None:
            raise self._not_the_pinned("the database has no store")
        if revision < identity.FIRST_REVISION:
            raise self._not_the_pinned("this one is from before stores had ids")
        self._require_id(identity.read(connection).id)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Connection]:
        if not self._ready:
            self._prepare()
        with self.as_it_is(write=write) as connection:
            # A long-lived process must also notice that the store was upgraded, replaced or moved.
            found = identity.read(connection)
            require_known(found.revision)
            self._require_id(found.id)
            if found.moved_to == identity.ARRIVING:
                raise StoreUnreachable(
                    f"The copy of a store into {self.place} has not finished. "
                    "If `dw store copy` was interrupted, run it again, with `store` set to the SQLite file."
                )
            if found.moved_to:
                raise StoreUnreachable(
                    f"The store at {self.place} was moved to {found.moved_to} by `dw store copy`. "
                    "Set `store` to that database."
                )
            yield connection

    def _prepare(self) -> None:
        """Create or migrate the tables."""
        if self.file and not self.pinned_id and not self.read_only:
            try:
                self.file.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise self._unreachable(str(error.strerror)) from None
        with self.as_it_is(write=False) as connection:
            self.require_pinned(connection)
            revision = revision_of(connection)
        if revision != REVISION:
            with self.as_it_is(write=True) as connection:
                upgrade(connection)
        self._ready = True

    def _require_id(self, found: str) -> None:
        if self.pinned_id and found != self.pinned_id:
            raise self._not_the_pinned(f"this one's id is {found}")

    def _not_the_pinned(self, cause: str) -> StoreUnreachable:
        return StoreUnreachable(
            f"The pinned store {self.pinned_id} is not at {self.place}: {cause}. "
            "Correct `store`, or restore a backup. "
            "To go on without its holds and history, remove `store_pin` from dw.yml."
        )

    def _unreachable(self, cause: str) -> StoreUnreachable:
        cause = cause.strip().partition("\n")[0]
        if self._url.password:
            cause = cause.replace(str(self._url.password), "***")
        return StoreUnreachable(
            f"Cannot use the store at {self.place}: {cause}. Check `store` in dw.yml, and try again."
        )
