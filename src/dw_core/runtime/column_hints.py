"""What dw.yml, dbt and the catalogue say of a table's columns, in the catalogue's spelling."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dw_core.config.tables import TableSettings
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project

if TYPE_CHECKING:
    from dw_core.warehouse.relation import Relation


def time_hints(project: Project, table: str, relation: Relation, settings: TableSettings) -> dict[str, str]:
    """The columns that something already names as the table's time, the best first, each with the reason."""
    named = []
    if settings.freshness:
        named.append((settings.freshness.column, "freshness is checked on it"))
    if outline := catalog_of(project).outline:
        for name, setting in outline.time_columns.get(table, {}).items():
            named.append((name, f"dbt's {setting} names it"))
    if relation.partition_column:
        named.append((relation.partition_column, "the table is partitioned by it"))

    by_lower_name = {column.name.lower(): column.name for column in relation.columns}
    hints: dict[str, str] = {}
    for name, reason in named:
        if stored := by_lower_name.get(_bare(name)):
            hints.setdefault(stored, reason)
    return hints


def sensitive_columns(project: Project, table: str, relation: Relation) -> frozenset[str]:
    """The columns whose values are never named: those that are masked, or that dbt marks as sensitive."""
    marked = marked_sensitive(project, table)
    return relation.masked | {column.name for column in relation.columns if column.name.lower() in marked}


def marked_sensitive(project: Project, table: str) -> frozenset[str]:
    """The lower-case names of the columns that dbt marks as sensitive."""
    outline = catalog_of(project).outline
    return frozenset(map(_bare, outline.sensitive_columns.get(table, ()) if outline else ()))


def _bare(name: str) -> str:
    return name.strip('"`').lower()
