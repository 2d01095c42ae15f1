"""The warehouses that share this store, and the addresses and fingerprints by which each is recognised."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.store.codec import fetch
from dw_core.store.schema import warehouse_marks, warehouses
from dw_core.store.scope import Scope, scope_of


def every(connection: Connection) -> list[Scope]:
    """All of them, in the order in which they were first seen."""
    return [_scope(row) for row in fetch(connection, sa.select(warehouses).order_by(warehouses.c.number))]


def get(connection: Connection, number: int) -> Scope:
    """The scope with this number, or else the unknown warehouse of its environment."""
    asked = Scope(number)
    rows = fetch(connection, sa.select(warehouses).where(warehouses.c.number == asked.warehouse))
    found = _scope(rows[0]) if rows else Scope()
    return found.within(asked.environment)


def named(connection: Connection, name: str) -> Scope | None:
    """The warehouse with this name, in any letter case."""
    rows = fetch(connection, sa.select(warehouses).where(warehouses.c.name == name.lower()))
    return _scope(rows[0]) if rows else None


def marked(connection: Connection, marks: Sequence[str]) -> dict[str, Scope]:
    """The warehouse that each of these addresses and fingerprints stands for, in their order, if known."""
    query = sa.select(warehouse_marks.c.mark, warehouses).where(
        warehouse_marks.c.mark.in_(marks), warehouse_marks.c.warehouse == warehouses.c.number
    )
    found = {row.mark: _scope(row) for row in fetch(connection, query)}
    return {mark: found[mark] for mark in marks if mark in found}


def marks_starting(connection: Connection, prefix: str) -> dict[str, int]:
    """The number of the warehouse for each mark that starts with `prefix`."""
    query = sa.select(warehouse_marks.c.mark, warehouse_marks.c.warehouse)
    return dict(fetch(connection, query.where(warehouse_marks.c.mark.startswith(prefix))))


def mark(connection: Connection, scope: Scope, marks: Collection[str]) -> None:
    """Recognise a warehouse by these from now on, whichever they stood for before."""
    if marks:
        connection.execute(warehouse_marks.delete().where(warehouse_marks.c.mark.in_(list(marks))))
        rows = [{"mark": text, "warehouse": scope.number} for text in set(marks)]
        connection.execute(warehouse_marks.insert(), rows)


def add(connection: Connection, database: str, account: str) -> Scope:
    """Register a warehouse. It is named after its database, with a number if that name is taken."""
    known = every(connection)
    taken = {scope.name for scope in known}
    stem = database.lower() or "warehouse"
    numbered = (f"{stem}-{number}" for number in count(2))
    name = stem if stem not in taken else next(name for name in numbered if name not in taken)
    scope = Scope(len(known) + 1, name, account)
    databases = [database.lower()] if database else []
    row = {"number": scope.number, "name": name, "account": account, "databases": json.dumps(databases)}
    connection.execute(warehouses.insert().values(**row, name_is_chosen=0))
    return scope


def has_chosen_name(connection: Connection, scope: Scope) -> bool:
    """Whether a `warehouse_name` has named it."""
    query = sa.select(warehouses.c.name_is_chosen).where(warehouses.c.number == scope.number)
    return bool(connection.execute(query).scalar())


def choose_name(connection: Connection, scope: Scope, name: str) -> Scope:
    """Give a warehouse the name that dw.yml has for it."""
    values = {"name": name.lower(), "name_is_chosen": 1}
    connection.execute(warehouses.update().where(warehouses.c.number == scope.number).values(values))
    return get(connection, scope.number)


def set_account(connection: Connection, scope: Scope, account: str) -> Scope:
    """Say which account a warehouse is in, if that was not known when it was added."""
    connection.execute(warehouses.update().where(warehouses.c.number == scope.number).values(account=account))
    return get(connection, scope.number)


def home_databases(connection: Connection, account: str) -> dict[int, frozenset[str]]:
    """For each warehouse of an account, the databases that the ids of its tables leave out."""
    query = sa.select(warehouses.c.number, warehouses.c.databases).where(warehouses.c.account == account)
    return {number: frozenset(json.loads(text)) for number, text in fetch(connection, query)}


def add_home_databases(connection: Connection, databases: Collection[str]) -> None:
    """Tell the other warehouses of the account which databases this one's table ids leave out."""
    scope = scope_of(connection)
    if not scope.account or scope.environment:  # Another environment's database is not the warehouse's.
        return
    known = home_databases(connection, scope.account)[scope.number]
    if not known.issuperset(databases):
        text = json.dumps(sorted(known.union(databases)))
        connection.execute(
            warehouses.update().where(warehouses.c.number == scope.number), {"databases": text}
        )


def _scope(row: Any) -> Scope:
    return Scope(row.number, row.name, row.account)
