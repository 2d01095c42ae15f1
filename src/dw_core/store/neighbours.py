"""Holds that cross between warehouses of one account, such as two Snowflake databases.

Each can read the other's tables, and each leaves its own database out of their ids. So one table has two.
"""

from __future__ import annotations

from collections.abc import Set
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.store import warehouses
from dw_core.store.codec import fetch
from dw_core.store.schema import holds
from dw_core.store.scope import scope_of


def hold_rows(connection: Connection) -> list[tuple[Any, ...]]:
    """The table, incident, detail and node of the neighbours' holds, under this warehouse's ids."""
    scope = scope_of(connection)
    if not scope.account:
        return []
    homes = warehouses.home_databases(connection, scope.account)
    ours = homes.pop(scope.warehouse)
    if not homes:
        return []
    homes = {scope.number_for(warehouse): databases for warehouse, databases in homes.items()}
    rows = []
    for row in fetch(connection, sa.select(holds).where(holds.c.warehouse.in_(list(homes)))):
        theirs = homes[row.warehouse]
        tables = _our_ids(row.table_id, theirs, ours) or [row.table_id]
        for node in _our_ids(row.node, theirs, ours):
            rows.append((tables[0], row.incident, row.detail, node))
    return rows


def _our_ids(node: str, theirs: Set[str], ours: Set[str]) -> list[str]:
    """What a neighbour's node is called here. `theirs` and `ours` are the databases that ids leave out."""
    database, _, rest = node.partition(".")
    if "." in rest:
        return [rest if database in ours else node]
    ids = []
    if theirs & ours or not theirs or not ours:
        ids.append(node)
    if rest:  # A consumer has no database.
        ids += [f"{database}.{node}" for database in sorted(theirs - ours)]
    return ids
