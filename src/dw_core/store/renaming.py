"""Moving what is stored under a table's id to another id."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.checks.results import Run
from dw_core.store import holds
from dw_core.store.codec import decode, encode, fetch
from dw_core.store.named_values import (
    GOOD_BUILD,
    PASSED_TESTS,
    SOURCE_CONTENTS,
    SOURCE_LOG,
    TABLE_LAYOUT,
    NamedValue,
)
from dw_core.store.schema import holds as hold_rows
from dw_core.store.schema import loads, observations, runs, series, tables
from dw_core.store.scope import claim, in_scope, stored_name
from dw_core.store.tables import unregister

_BY_TABLE: tuple[NamedValue[Any], ...] = (GOOD_BUILD, PASSED_TESTS, SOURCE_LOG, SOURCE_CONTENTS, TABLE_LAYOUT)


def move_history(
    connection: Connection, new_ids: Mapping[str, str], relations: Mapping[str, str]
) -> set[str]:
    """Give each new id its old one's runs, observations and learned shape. `relations` are by new id.

    Of two histories the shorter is deleted. Returns the new ids that had the longer one already.
    """
    # All are set aside first, as one table may take the name that another is leaving.
    aside = {old: f"{stored_name(connection, old)}..moving" for old in new_ids}
    values = {old: [kind.get(connection, old) for kind in _BY_TABLE] for old in new_ids}
    for old in new_ids:
        _rename_rows(connection, stored_name(connection, old), aside[old])
        for kind in _BY_TABLE:
            kind.delete(connection, old)

    kept_their_own = set()
    for old, new in new_ids.items():
        stored = claim(connection, new)
        if _count_runs(connection, stored) > _count_runs(connection, aside[old]):
            kept_their_own.add(new)
            _delete_rows(connection, aside[old])
            continue
        _delete_rows(connection, stored)
        _rename_rows(connection, aside[old], stored)
        connection.execute(tables.update().where(tables.c.id == stored).values(relation=relations[new]))
        _rename_in_results(connection, stored, new)
        for kind, value in zip(_BY_TABLE, values[old], strict=True):
            kind.delete(connection, new)
            if value is not None:
                kind.put(connection, value, new)
    return kept_their_own


def move_error_holds(connection: Connection, new_ids: Mapping[str, str]) -> None:
    """Have those who wait for a check or a build of an old name wait for that of the new one."""
    ours = sa.and_(hold_rows.c.incident.is_(None), in_scope(connection, hold_rows.c.warehouse))
    moved: dict[tuple[str, str], dict[str, Any]] = {}
    for row in fetch(connection, sa.select(hold_rows).where(ours, hold_rows.c.cause.startswith("error "))):
        values = dict(row._mapping)
        if new := new_ids.get(row.table_id):
            holds.lift(connection, row.cause)
            rest = row.cause.removeprefix(f"error {stored_name(connection, row.table_id)}")
            values.update(table_id=new, cause=f"error {stored_name(connection, new)}{rest}")
        elif row.node not in new_ids:
            continue
        for node in (row.node, new_ids.get(row.node, row.node)):
            moved[node, values["cause"]] = {**values, "node": node}
    for (node, cause), values in moved.items():
        connection.execute(hold_rows.delete().where(hold_rows.c.node == node, hold_rows.c.cause == cause))
        connection.execute(hold_rows.insert().values(values))


def hold_left_behind(connection: Connection, old: str, new: str, incident: str) -> None:
    """Hold a renamed model's old table for good: no rebuild will ever reach its wrong rows."""
    detail = (
        f"{holds.LEFT_BEHIND} {new} while {incident} held it, and keeps those rows. "
        f"Read the new table, drop the old one, and run `dw retire {old} --as NAME --reason TEXT`."
    )
    holds.put(connection, _left_behind(connection, old), [old], old, detail)


def forget_left_behind(connection: Connection, table: str) -> None:
    """End that hold, as the table is built again."""
    holds.lift(connection, _left_behind(connection, table))


def delete_history(connection: Connection, table: str) -> None:
    """Forget a table: its runs, its observations and its learned shape."""
    _delete_rows(connection, stored_name(connection, table))
    for kind in _BY_TABLE:
        kind.delete(connection, table)


def _left_behind(connection: Connection, table: str) -> str:
    return f"renamed {stored_name(connection, table)}"


def _count_runs(connection: Connection, stored: str) -> int:
    query = sa.select(sa.func.count()).select_from(runs).where(runs.c.table_id == stored)
    return connection.execute(query).scalar() or 0


def _rename_rows(connection: Connection, stored: str, new: str) -> None:
    connection.execute(tables.update().where(tables.c.id == stored).values(id=new))
    connection.execute(runs.update().where(runs.c.table_id == stored).values(table_id=new))


def _delete_rows(connection: Connection, stored: str) -> None:
    connection.execute(runs.delete().where(runs.c.table_id == stored))
    number = connection.execute(sa.select(tables.c.number).where(tables.c.id == stored)).scalar()
    if number is None:
        return
    for history in (observations, series, loads):
        connection.execute(history.delete().where(history.c.table_number == number))
    unregister(connection, number)


def _rename_in_results(connection: Connection, stored: str, table: str) -> None:
    latest = sa.select(runs).where(runs.c.table_id == stored, runs.c.body.is_not(None))
    for row in fetch(connection, latest):
        body = encode(replace(decode(Run, row.body), table=table))
        same_run = runs.c.table_id == stored, runs.c.source == row.source, runs.c.at == row.at
        connection.execute(runs.update().where(*same_run).values(body=body))
