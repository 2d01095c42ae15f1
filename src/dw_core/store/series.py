"""The series of each table, and the numbers under which their observations are stored."""

from __future__ import annotations

from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.checks.results import Series
from dw_core.store.codec import fetch
from dw_core.store.schema import observations, series

_KEY_COLUMNS = ("check_kind", "subject", "segment", "definition")


def numbers(connection: Connection, table_number: int | None) -> dict[Series, int]:
    """The number of every series of a table."""
    key_columns = [series.c[name] for name in _KEY_COLUMNS]
    query = sa.select(series.c.number, *key_columns).where(series.c.table_number == table_number)
    return {Series(*key): number for number, *key in fetch(connection, query)}


def register(connection: Connection, table_number: int, keys: Iterable[Series]) -> dict[Series, int]:
    """The number of every series of a table, with `keys` now among them."""
    known = numbers(connection, table_number)
    rows = []
    for key in keys:
        if key not in known:
            rows.append({"table_number": table_number, **dict(zip(_KEY_COLUMNS, key, strict=True))})
    if not rows:
        return known
    connection.execute(series.insert(), rows)
    return numbers(connection, table_number)


def delete_unused(connection: Connection, table_number: int | None) -> None:
    """Delete a table's series that have no observation left."""
    of_table = observations.c.table_number == table_number
    in_use = sa.select(observations.c.series_number).where(of_table).distinct()
    unused = series.delete().where(series.c.table_number == table_number, series.c.number.not_in(in_use))
    connection.execute(unused)
