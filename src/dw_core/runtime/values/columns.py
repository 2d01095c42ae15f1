"""What dw.yml, dbt and the catalogue say of a table's columns. Live checks and backtests both go by this."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import replace
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import Column
from dw_core.checks.shape import watched
from dw_core.config.tables import TableSettings
from dw_core.errors import AmbiguousName, QueryError, UnknownName
from dw_core.lineage.graph import Node
from dw_core.names import quote
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.column_hints import sensitive_columns, time_hints
from dw_core.runtime.project import Project
from dw_core.store import tables
from dw_core.store.named_values import TABLE_LAYOUT, label_key
from dw_core.values.layout import Layout, candidates
from dw_core.values.profile import RowsProfile
from dw_core.warehouse.base import Family
from dw_core.warehouse.measure.loads import plan_profiles
from dw_core.warehouse.measure.row_profiles import ProfilePlan
from dw_core.warehouse.measure.scope import Scope, window_column
from dw_core.warehouse.measure.timeline import Timeline
from dw_core.warehouse.measure.times import TimeColumn

_DECLARED = "dw.yml says so"


class TableColumns:
    """Which column may tell the new rows of `scope`, and what to profile of each."""

    def __init__(self, project: Project, node: Node, scope: Scope, settings: TableSettings) -> None:
        self.scope = scope
        self._project, self._node, self._settings = project, node, settings
        self.zone = ZoneInfo((settings.window and settings.window.timezone) or project.config.timezone)
        self.hints = time_hints(project, node.id, scope.relation, settings)
        self._formats = self._freshness_format()
        with project.store.read() as connection:
            self.remembered = TABLE_LAYOUT.get(connection, node.id)
            self._learned_keys = tables.learned_shape(connection, node.id).keys
            self._label_key = label_key(connection)
        self.layout = self._declared_layout() or self.remembered
        """None until a check has worked it out."""
        if self.layout is self.remembered and self.layout and self.layout.reason == _DECLARED:
            self.layout = None  # dw.yml no longer says so.

    def time_columns(self) -> list[str]:
        """The columns to look at. A table that is not known to grow is asked anew each time, as it may."""
        layout, relation = self.layout, self.scope.relation
        if layout and self._settings.new_rows is not None:
            return [layout.column] if layout.column else []
        times = []
        for column in self._columns():
            if relation.family(column).temporal or column.name in self._formats:
                times.append(column.name)
        if layout and layout.column in times:
            return [layout.column]
        return candidates(times, self.hints, layout.unfit if layout else ())

    def timeline(self, column: str) -> Timeline:
        """The checked rows along a column, by the catalogue's spelling."""
        scope = self.scope
        times = TimeColumn.of(
            scope.warehouse, scope.relation, quote(column), self._formats.get(column), self.zone
        )
        return Timeline(scope, column, times)

    def window_timeline(self) -> Timeline:
        """All the rows of a table that is checked by window, along that window's column."""
        window = self._settings.window
        assert window is not None
        scope = replace(self.scope, where=None, window=None).narrowed(self._settings.filter)
        times = window_column(scope.warehouse, scope.relation, window, self._project.config.timezone)
        return Timeline(scope, window.column.lower(), times)

    def profile_plan(self, last: RowsProfile | None) -> ProfilePlan:
        """What to measure of each column. `last` is the table's latest profile, if it has one."""
        settings, relation = self._settings, self.scope.relation
        key_columns = set(self._learned_keys)
        allowed = [rule.columns for rule in catalog_of(self._project).key_rules(self._node.id)]
        for key in (settings.key,) if settings.key else (*self._node.keys, *allowed):
            key_columns.update(name.strip('"`').lower() for name in key)
        columns = self._columns()
        named: set[str] = set()
        if settings.show_labels:
            sensitive = sensitive_columns(self._project, self._node.id, relation)
            named = {column.name for column in columns if column.name not in sensitive}
        return plan_profiles(relation, columns, key_columns, last, self._label_digest, named)

    def _columns(self) -> list[Column]:
        """Those that are not ignored. One that may not be read is left to its null rate to report."""
        relation = self.scope.relation
        columns = watched(relation.columns, self._settings)
        return [column for column in columns if column.name not in relation.unreadable]

    def _label_digest(self, column: str, label: str) -> str:
        text = f"{column}\0{label}".encode(errors="replace")
        return hashlib.blake2b(text, key=self._label_key, digest_size=6).hexdigest()

    def _declared_layout(self) -> Layout | None:
        name = self._settings.new_rows
        if name is None:
            return None
        if name.lower() == "all":
            return Layout(None, _DECLARED)
        column = self.scope.relation.column(name)
        family = self.scope.relation.family(column)
        if not (family.temporal or family is Family.TEXT or column.name in self._formats):
            remedy = "Name a column that does, or write `new_rows: all`."
            raise QueryError(f"`new_rows` names {column.name}, which holds no times. {remedy}")
        return Layout(column.name, _DECLARED)

    def _freshness_format(self) -> dict[str, str | None]:
        """The freshness column and its format, if it holds times. If not, its own check says so."""
        freshness, relation = self._settings.freshness, self.scope.relation
        if freshness:
            with suppress(QueryError, UnknownName, AmbiguousName):
                TimeColumn.of(self.scope.warehouse, relation, freshness.column, freshness.format, self.zone)
                return {relation.column(freshness.column).name: freshness.format}
        return {}
