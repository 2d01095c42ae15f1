"""Which warehouse a transaction works for, and the names under which that warehouse's history is stored.

Several warehouses may share a store, and each may have a table of the same name. The first to store
something under a name keeps that name, and with it whatever was stored before warehouses were told apart.
The others get the name with their number added.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.store.codec import fetch, fetch_among
from dw_core.store.schema import stored_names

UNKNOWN = 0
"""The warehouse of a project that names none, or could not reach it. Its holds apply in every warehouse."""


@dataclass(frozen=True)
class Scope:
    """One warehouse, as the store knows it. An unknown one sees the holds and incidents of all."""

    number: int = UNKNOWN
    name: str = ""
    account: str = ""
    """Set if other warehouses can read its tables, as the databases of one Snowflake account can."""
    claimed: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    """The stored names that were looked up. They never change."""

    def covers(self, warehouse: int) -> bool:
        """Whether what belongs to the warehouse with this number concerns this one."""
        return UNKNOWN in (self.number, warehouse) or self.number == warehouse


def use_scope(connection: Connection, scope: Scope) -> None:
    """Make the rest of a transaction work for one warehouse."""
    connection.execution_options(dw_scope=scope)


def scope_of(connection: Connection) -> Scope:
    """The warehouse that a transaction works for."""
    scope: Scope = connection.get_execution_options().get("dw_scope") or Scope()
    return scope


def in_scope(connection: Connection, warehouse_column: Any) -> Any:
    """The SQL condition that a row concerns the transaction's warehouse."""
    number = scope_of(connection).number
    if number == UNKNOWN:
        return sa.true()
    return warehouse_column.in_([UNKNOWN, number])


def stored_name(connection: Connection, name: str) -> str:
    """The name under which this warehouse's table, domain or alert route is stored."""
    return stored_names_of(connection, [name])[name]


def stored_names_of(connection: Connection, names: Sequence[str]) -> dict[str, str]:
    """`stored_name` for many names."""
    scope = scope_of(connection)
    found = {name: scope.claimed.get(name, name) for name in names}
    unsure = [name for name in names if name not in scope.claimed]
    if scope.number == UNKNOWN or not unsure:
        return found
    for row in fetch_among(connection, sa.select(stored_names), stored_names.c.name, unsure):
        if row.warehouse == scope.number:
            found[row.name] = scope.claimed[row.name] = row.stored
        elif row.stored == row.name and row.name not in scope.claimed:
            found[row.name] = _numbered(row.name, scope)
    return found


def claim(connection: Connection, name: str, *, afresh: bool = False) -> str:
    """`stored_name`, for writing: from now on no other warehouse gets it.

    With `afresh`, what is stored under the plain name is left for another warehouse to claim.
    """
    scope = scope_of(connection)
    if scope.number == UNKNOWN:
        return name
    query = sa.select(stored_names.c.warehouse, stored_names.c.stored).where(stored_names.c.name == name)
    by_warehouse: dict[int, str] = dict(fetch(connection, query))
    if scope.number in by_warehouse:
        return by_warehouse[scope.number]
    stored = name
    if afresh or name in by_warehouse.values():
        stored = _numbered(name, scope)
    connection.execute(stored_names.insert().values(stored=stored, name=name, warehouse=scope.number))
    return stored


def claimant_of(connection: Connection, stored: str) -> int:
    """The number of the warehouse that has claimed a stored name."""
    query = sa.select(stored_names.c.warehouse).where(stored_names.c.stored == stored)
    return connection.execute(query).scalar() or UNKNOWN


def own_names(connection: Connection, stored: Sequence[str]) -> dict[str, str]:
    """Those of `stored` that this warehouse goes by, each with its plain name."""
    number = scope_of(connection).number
    claims = fetch_among(connection, sa.select(stored_names), stored_names.c.stored, stored)
    own = {name: name for name in stored}
    for row in claims:
        if row.warehouse == number:
            own[row.stored] = row.name
        elif number != UNKNOWN or row.stored != row.name:
            del own[row.stored]
    for row in claims:
        if row.warehouse == number and row.stored != row.name:
            own.pop(row.name, None)
    return own


def _numbered(name: str, scope: Scope) -> str:
    # No table's id has two dots in a row.
    return f"{name}..{scope.number}"
