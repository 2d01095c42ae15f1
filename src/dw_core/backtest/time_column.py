"""Which column says when a row arrived."""

from __future__ import annotations

import re

from dw_core.config.tables import TableSettings
from dw_core.errors import DwError
from dw_core.names import quote
from dw_core.warehouse.base import Relation

_SET_ONCE = re.compile(r"creat|insert", re.IGNORECASE)
_MOVING = re.compile(r"updat|modif|(?<![a-z])(changed|last)", re.IGNORECASE)


def choose_time_column(relation: Relation, settings: TableSettings, named: str | None) -> str:
    """The column to rebuild the history by, as a user would write it. `named` is the user's own choice."""
    if settings.window:
        if named and named.lower() != settings.window.column.lower():
            raise DwError(
                f"{relation.name} is checked by its window on {settings.window.column}, so its history must "
                "go by that column too. Leave out --time-column."
            )
        return settings.window.column
    if named:
        return named
    freshness_column = settings.freshness.column if settings.freshness else None
    if freshness_column and not may_move(freshness_column):
        return freshness_column
    times = [column.name for column in relation.columns if relation.family(column).temporal]
    creation_times = [name for name in times if _SET_ONCE.search(name)]
    for candidates in (times, creation_times):
        if len(candidates) == 1:
            return quote(candidates[0])
    if freshness_column:
        return freshness_column
    if times:
        raise DwError(
            f"{relation.name} has several time columns: {', '.join(times)}. "
            "Name the one that says when a row arrived with --time-column."
        )
    raise DwError(
        f"{relation.name} has no column of dates or timestamps to rebuild its history from. "
        "Give its past values with --csv."
    )


def may_move(column: str) -> bool:
    """Whether it is named like a time that changes when its row does."""
    return bool(_MOVING.search(column))
