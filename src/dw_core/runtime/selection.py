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


def select_tables(project: Project, wanted: Sequence[str], excluded: Sequence[str] = ()) -> list[str]:
    """A plain name is passed on as it is, so that a wrong one fails alone and the others still report."""
    dropped = {table for text in excluded for table in _expand(project, text) or [resolve(project, text).id]}
    names = [name for text in wanted for name in _expand(project, text) or [text]]
    kept = [name for name in dict.fromkeys(names) if not dropped or resolve(project, name).id not in dropped]
    if not kept:
        raise UnknownName("--exclude leaves no table to check. Narrow it.")
    return kept


def _expand(project: Project, text: str) -> list[str] | None:
    """Parents first. None for a plain name."""
    graph = catalog_of(project).graph
    if not is_selector(text):
        # In dbt a bare word may also be a folder or a package.
        if not project.config.dbt or re.search('["`]', text) or graph.get(text):
            return None
        try:
            found = select(graph, dbt_of(project), f"fqn:{text}")
        except UnknownName:
            return None
    else:
        _discover(project, text)
        graph = catalog_of(project).graph
        found = select(graph, dbt_of(project), text)
    tables = [table for table in graph.in_build_order(found) if graph.nodes[table].relation]
    if not tables:
        raise UnknownName(f'"{text}" matches no table. For those that a consumer reads, write 1+NAME.')
    return tables


def _discover(project: Project, text: str) -> None:
    """`schema.pattern` also finds tables that only the warehouse knows."""
    for schema, pattern in re.findall(r"(?<![^\s,])([\w.-]+)\.([\w]*[*?][\w*?]*)(?![^\s,])", text):
        if project.has_warehouse:
            with project.warehouse() as warehouse:
                names = warehouse.tables_in(schema)
            for name in names:
                if fnmatchcase(fold(name)[-1], pattern.lower()):
                    resolve(project, name)
