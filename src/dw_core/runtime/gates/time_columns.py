"""What a window's column may hold, by the type that its last check saw. A gate asks no warehouse."""

from __future__ import annotations

import re

from dw_core.config.tables import TimeWindow
from dw_core.runtime.project import Project
from dw_core.store import tables
from dw_core.warehouse.engines import traits_of

_WITHOUT_ZONE = re.compile(r"date|datetime|timestamp(_ntz|_n?s|_ms)?(\(\d\))?( without time zone)?")


def may_hold_dates(project: Project, table: str, window: TimeWindow) -> bool:
    """Text may, and so may a column that no check has seen."""
    if window.format:
        return window.format == "yyyymmdd"
    return "time" not in _type_of(project, table, window)


def may_be_cut_elsewhere(project: Project, table: str, window: TimeWindow, dialect: str) -> bool:
    """Whether SQL that rounds its values to days may do so in another time zone than the window's."""
    type_name = _type_of(project, table, window)
    if type_name == "timestamp" and traits_of(dialect).timestamps_are_utc:
        return (window.timezone or project.config.timezone) != "UTC"
    return not _WITHOUT_ZONE.fullmatch(type_name)


def _type_of(project: Project, table: str, window: TimeWindow) -> str:
    with project.store.read() as connection:
        schema = tables.learned_shape(connection, table).schema or ()
    name = window.column.strip('"`').lower()
    return next((column.type.lower() for column in schema if column.name.lower() == name), "")
