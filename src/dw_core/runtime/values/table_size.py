"""Counting the old rows of a table that is checked by window, where that is cheap."""

from __future__ import annotations

import logging
from dataclasses import replace
from datetime import datetime

from dw_core.errors import QueryError
from dw_core.values.profile import Load, OldRowsChange, TableSize
from dw_core.warehouse.measure.timeline import Timeline

log = logging.getLogger("dw_core")

COUNTING_SECONDS = 5.0
"""A window is set to spare a large table a scan, so a count that takes longer is given up."""


def with_table_size(load: Load, all_rows: Timeline, before: TableSize | None, now: datetime) -> Load:
    """The load with the table's size, and its change. If there is no count, the earlier one is passed on."""
    try:
        counted = _count(all_rows, load.new[-1].end, before, now)
    except QueryError as error:
        log.info("The old rows of %s were not counted: %s", all_rows.scope.relation, error)
        counted = None
    if counted is None:
        return replace(load, size=before)
    size, still_there = counted
    if before is None or not before.rows:
        return replace(load, size=size)
    return replace(load, size=size, old_change=OldRowsChange(round(1 - still_there / before.rows, 6)))


def _count(
    all_rows: Timeline, until: datetime, before: TableSize | None, now: datetime
) -> tuple[TableSize, int] | None:
    """The size now, and how many rows there are now where the earlier count looked."""
    scope = all_rows.scope
    if not scope.warehouse.engine.billed:
        earlier_until = before.until if before and before.until else until
        rows, still_there = all_rows.rows_before([until, earlier_until], timeout=COUNTING_SECONDS)
        return TableSize(rows, now, until), still_there
    # The catalogue is free to ask, but knows nothing of a `filter`.
    total = scope.warehouse.catalogue_rows(scope.relation) if scope.where is None else None
    return None if total is None else (TableSize(total, now), total)
