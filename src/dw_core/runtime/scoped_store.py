"""The store as one warehouse and environment see it, and how a project finds out which warehouse it has.

A warehouse is recognised by its address, which takes no connection. At a new address it is asked once for
its fingerprint, so that a pooler, another user or a replica leads to the same holds.
"""

from __future__ import annotations

import copy
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy.engine import Connection

from dw_core.config.environments import DEFAULT, Environment
from dw_core.errors import ConfigError, DwError, Unreachable, logged_and_ignored
from dw_core.store import environments, warehouses
from dw_core.store.crossings import Crossings, crossings_of, use_crossings
from dw_core.store.engine import Store
from dw_core.store.scope import UNKNOWN, Scope, scope_of, use_scope
from dw_core.warehouse.connect import home_database
from dw_core.warehouse.fingerprint import FILE, Fingerprint

if TYPE_CHECKING:
    from dw_core.warehouse.base import Warehouse
    from dw_core.warehouse.source import WarehouseSource

log = logging.getLogger("dw_core")

ASK_AGAIN_SECONDS = 120
"""How long a warehouse that could not be identified is left alone."""


class ScopedStore(Store):
    """A store whose transactions work for the project's warehouse."""

    source: WarehouseSource | None = None
    chosen_name: str | None = None
    environment = Environment()
    crossings: Callable[[], Crossings] | None = None
    """Set if the project has other warehouses, whose holds may reach this one."""
    others: Sequence[ScopedStore] = ()
    """The same store, as those see it."""
    _scope: Scope | None = None
    """The warehouse, as the default environment has it."""
    _environment_number: int | None = None
    _within_environment = Scope()
    _ask_again_at = 0.0
    _is_confirmed = False

    def work_for(
        self, source: WarehouseSource | None, chosen_name: str | None, environment: Environment
    ) -> None:
        """Say which warehouse is the project's. Nothing is asked of it, or of the store, until it matters."""
        self.source, self.chosen_name, self.environment = source, chosen_name, environment

    def for_another(
        self, source: WarehouseSource | None, chosen_name: str | None, environment: Environment
    ) -> ScopedStore:
        """The same store and connections, for another warehouse. Call it before this one is first used."""
        other = copy.copy(self)
        other.work_for(source, chosen_name, environment)
        return other

    def read(self) -> AbstractContextManager[Connection]:
        return self._working_for(self.scope(), super().read())

    def write(self) -> AbstractContextManager[Connection]:
        scope = self.scope(register=True)
        source = self.source
        if (
            self.others
            and source
            and source.passed is None
            and not scope.is_identified
            and not self._addresses()
        ):
            source.fingerprint()  # Raises what is wrong with its URL: a write would count for all.
        return self._working_for(scope, super().write())

    @contextmanager
    def standing_in(self, connection: Connection) -> Iterator[None]:
        """Inside the block, another member's transaction works for this warehouse. Call `scope` before it."""
        scope, crossings = scope_of(connection), crossings_of(connection)
        if self.crossings:
            use_scope(connection, self.known_scope)
            use_crossings(connection, self.crossings())
        try:
            yield
        finally:
            use_scope(connection, scope)
            if crossings:
                use_crossings(connection, crossings)

    def number_in(self, connection: Connection) -> int:
        """The warehouse's number as far as the store can tell, which is safe to ask inside a transaction."""
        if self._scope is None:
            self._scope = self._look_up(connection)
        return self._scope.warehouse if self._scope else UNKNOWN

    def scope(self, *, register: bool = False) -> Scope:
        """The project's warehouse. It is unknown if none is set, or a new address does not answer.

        While the store knows no warehouse there is nothing to tell apart, so only `register` connects.
        """
        if self._environment_number is None:
            self._environment_number = self._find_environment()
        if self._scope is None and (self.source or self.chosen_name):
            self._scope = self._find_scope(register=register)
        return self.known_scope

    @property
    def known_scope(self) -> Scope:
        """`scope` as far as it has been found. This asks nothing, and so is safe inside a transaction."""
        scope = (self._scope or Scope()).within(self._environment_number or environments.DEFAULT)
        if scope != self._within_environment:  # Otherwise keep the names that it has looked up.
            self._within_environment = scope
        return self._within_environment

    def recognise(self, warehouse: Warehouse) -> None:
        """Use a connection that is open anyway to learn, or to confirm, which warehouse this is.

        Raises:
            Unreachable: Its address has come to lead to another warehouse of this store.
        """
        if self._is_confirmed or self.source is None or self.read_only:
            return
        with super().read() as connection:
            before = self._scope or self._look_up(connection)
        if before is None:
            self._scope = self._register(warehouse.fingerprint())
        elif self.others and not before.account and not warehouse.engine.address_can_move:
            self._scope = self._complete(before, warehouse.fingerprint())
        elif warehouse.engine.address_can_move and not self.chosen_name:
            self._scope = self._confirm(before, warehouse.fingerprint())
            if self._scope != before:
                raise Unreachable(
                    f"The warehouse's address led to {before.name}, and now leads to {self._scope.name}. "
                    "Try again. If two warehouses have one address, set `warehouse_name` for each."
                )
        self._is_confirmed = True

    @contextmanager
    def _working_for(
        self, scope: Scope, transaction: AbstractContextManager[Connection]
    ) -> Iterator[Connection]:
        with transaction as connection:
            if scope.number != UNKNOWN:
                use_scope(connection, scope)
            if self.crossings:
                use_crossings(connection, self.crossings())
            yield connection

    def _find_environment(self) -> int:
        environment = self.environment
        if environment.name == DEFAULT:
            return environments.DEFAULT
        with super().read() as connection:
            number = environments.number_of(connection, environment.name)
        if number is not None:
            return number
        if not environment.is_declared:
            raise ConfigError(
                f'The store knows no environment "{environment.name}", and there is no dw.yml to list it. '
                "Correct DW_ENVIRONMENT, or list it under `environments` in a dw.yml."
            )
        with super().write() as connection:
            return environments.register(
                connection, environment.name, is_default=environment.is_default, others=environment.others
            )

    def _find_scope(self, *, register: bool) -> Scope | None:
        with super().read() as connection:
            if known := self._look_up(connection):
                return known
            names = [other.name for other in warehouses.every(connection)]
        if self.source is None and names:
            raise ConfigError(
                f'The store knows no warehouse named "{self.chosen_name}". '
                f"Set `warehouse_name` to {' or '.join(names)}, or set `warehouse`."
            )
        if self.source is None or time.monotonic() < self._ask_again_at or not (register or names):
            return None
        try:
            fingerprint = self.source.fingerprint()
        except DwError as error:
            if database := self._database_if_new():
                return self._register(Fingerprint((), database))
            log.info("Until the warehouse can be identified, the holds of every warehouse apply: %s", error)
            self._ask_again_at = time.monotonic() + ASK_AGAIN_SECONDS
            return None
        self._is_confirmed = True
        return self._register(fingerprint)

    def _database_if_new(self) -> str | None:
        """Its name, if the store has no warehouse but the project's others, so that this one is a new one.

        It can then be registered by its address, and what becomes of it never holds its namesakes there.
        """
        source = self.source
        if not self.others or source is None or source.url is None or source.passed or not self._addresses():
            return None
        with super().read() as connection:
            known = {scope.number for scope in warehouses.every(connection)}
            if known - {other.number_in(connection) for other in self.others}:
                return None
        return home_database(source.url) or "warehouse"

    def _look_up(self, connection: Connection) -> Scope | None:
        if self.chosen_name:
            return warehouses.named(connection, self.chosen_name)
        return _first_marked(connection, self._addresses()[:1])

    def _register(self, fingerprint: Fingerprint) -> Scope:
        """Tie the project's address to the warehouse that has this fingerprint, or else to a new one."""
        addresses = self._addresses()
        marks = [*addresses, *fingerprint.marks]
        if self.read_only:
            with super().read() as connection:
                return _first_marked(connection, marks) or Scope()
        with super().write() as connection:
            scope = self._look_up(connection)
            if scope is None and self.chosen_name:
                scope = _name_warehouse(connection, self.chosen_name, addresses or marks, fingerprint)
            scope = scope or _first_marked(connection, marks) or _same_file_elsewhere(connection, marks)
            scope = scope or warehouses.add(connection, fingerprint.database, fingerprint.account)
            warehouses.mark(connection, scope, set(marks).difference(warehouses.marked(connection, marks)))
        return scope

    def _confirm(self, scope: Scope, fingerprint: Fingerprint) -> Scope:
        """A new fingerprint at a known address is the same warehouse, restored or upgraded."""
        with super().read() as connection:
            known = warehouses.marked(connection, fingerprint.marks)
        new_marks = set(fingerprint.marks).difference(known)
        if known and scope not in known.values():
            scope = next(iter(known.values()))
            new_marks.update(self._addresses())
        if new_marks:
            with super().write() as connection:
                warehouses.mark(connection, scope, new_marks)
        return scope

    def _complete(self, scope: Scope, fingerprint: Fingerprint) -> Scope:
        """Add the account and the marks of a warehouse that was registered by its address alone."""
        if not fingerprint.account:
            return scope
        with super().write() as connection:
            known = warehouses.marked(connection, fingerprint.marks)
            warehouses.mark(connection, scope, set(fingerprint.marks).difference(known))
            return warehouses.set_account(connection, scope, fingerprint.account)

    def _addresses(self) -> list[str]:
        """A file is also known by its path from a SQLite store, so that both can be copied together."""
        address = ""
        # Among several warehouses, a bad URL stops only what needs that one.
        with logged_and_ignored(ConfigError) if self.others else nullcontext():
            address = self.source.address() if self.source else ""
        if not address:
            return []
        if not address.startswith(FILE) or self.file is None:
            return [address]
        return [address, "beside " + os.path.relpath(address.removeprefix(FILE), self.file.resolve().parent)]


def _first_marked(connection: Connection, marks: list[str]) -> Scope | None:
    return next(iter(warehouses.marked(connection, marks).values()), None)


def _name_warehouse(
    connection: Connection, name: str, addresses: list[str], fingerprint: Fingerprint
) -> Scope:
    """A new name goes to the warehouse at this address, if it has none. A clone elsewhere starts empty."""
    scope = _first_marked(connection, addresses)
    if scope and warehouses.has_chosen_name(connection, scope):
        if _first_marked(connection, list(fingerprint.marks)) == scope:
            raise ConfigError(
                f'This warehouse is named "{scope.name}" in the store, and under another name it would '
                f"lose its holds. Set `warehouse_name: {scope.name}`."
            )
        scope = None
    scope = scope or warehouses.add(connection, fingerprint.database, fingerprint.account)
    return warehouses.choose_name(connection, scope, name)


def _same_file_elsewhere(connection: Connection, marks: list[str]) -> Scope | None:
    """The warehouse whose file has this one's name, and cannot be seen: it was moved, or mounted here."""
    names = {Path(mark).name for mark in marks if mark.startswith(FILE)}
    if not names:
        return None
    namesakes: dict[int, list[str]] = {}
    for mark, number in warehouses.marks_starting(connection, FILE).items():
        if Path(mark).name in names:
            namesakes.setdefault(number, []).append(mark.removeprefix(FILE))
    for number, paths in sorted(namesakes.items()):
        if not any(map(os.path.exists, paths)):
            return warehouses.get(connection, number)
    return None
