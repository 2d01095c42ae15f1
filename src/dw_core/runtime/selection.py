"""From names, selectors and patterns to the tables that they stand for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from dw_core.errors import UnknownName
from dw_core.lineage.selectors import is_selector, select
from dw_core.names import fold
from dw_core.runtime.catalog import catalog_of, dbt_of, resolve
from dw_core.runtime.project import Project

_SCHEMA_PATTERN = re.compile(r"(?<![^\s,])([\w.-]+)\.([\w]*[*?][\w*?]*)(?![^\s,])")


def select_tables(project: Project, wanted: Sequence[str], excluded: Sequence[str] = ()) -> list[str]:
    """The tables that `wanted` names or selects, each once, less the `excluded`.

    A plain name is passed on as it is, so that a wrong one fails alone and the others still report.
    """
    excluded_ids: set[str] = set()
    for text in excluded:
        excluded_ids.update(_expand(project, text) or [resolve(project, text).id])
    names: list[str] = []
    for text in wanted:
        names += _expand(project, text) or [text]

    selected = list(dict.fromkeys(names))
    if excluded_ids:
        selected = [name for name in selected if resolve(project, name).id not in excluded_ids]
    if not selected:
        raise UnknownName("--exclude leaves no table to check. Narrow it.")
    return selected


def _expand(project: Project, text: str) -> list[str] | None:
    """The tables that a selector stands for, parents first. None for a plain name."""
    graph = catalog_of(project).graph
    if is_selector(text):
        _discover(project, text)
        graph = catalog_of(project).graph
        found = select(graph, dbt_of(project), text)
    elif not project.config.dbt or re.search('["`]', text) or graph.get(text):
        return None
    else:
        try:  # In dbt a bare word may also be a folder or a package.
            found = select(graph, dbt_of(project), f"fqn:{text}")
        except UnknownName:
            return None
    tables = [table for table in graph.in_build_order(found) if graph.nodes[table].relation]
    if not tables:
        raise UnknownName(f'"{text}" matches no table. For those that a consumer reads, write 1+NAME.')
    return tables


def _discover(project: Project, text: str) -> None:
    """Add to the catalog the tables that match a `schema.pattern` and that only the warehouse knows."""
    if not project.has_warehouse:
        return
    for schema, pattern in _SCHEMA_PATTERN.findall(text):
        with project.warehouse() as warehouse:
            names = warehouse.tables_in(schema)
        for name in names:
            if fnmatchcase(fold(name)[-1], pattern.lower()):
                resolve(project, name)
