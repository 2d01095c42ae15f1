"""From names, selectors and patterns to the tables that they stand for."""

from __future__ import annotations

import hashlib
import logging
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from dw_core.errors import AmbiguousName, ConfigError, UnknownName
from dw_core.lineage.graph import Graph
from dw_core.lineage.published import PREVIOUS
from dw_core.lineage.selectable import AnyDbtProject
from dw_core.lineage.selectors import is_selector, select
from dw_core.lineage.table_keys import TableKeys
from dw_core.names import fold
from dw_core.runtime.catalog import catalog_of, dbt_of, resolve
from dw_core.runtime.members.names import divide, owner_of
from dw_core.runtime.project import Project
from dw_core.store.named_values import SELECTED

log = logging.getLogger("dw_core")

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


def select_in_members(
    project: Project, wanted: Sequence[str], excluded: Sequence[str] = ()
) -> list[tuple[Project, str]]:
    """`select_tables` for names that may have a prefix. Each table comes with its member."""
    found = []
    for share in divide(project, wanted, excluded):
        found += [
            owner_of(share.member, name) for name in select_tables(share.member, share.wanted, share.excluded)
        ]
    return list(dict.fromkeys(found))


def names_one_table(project: Project, wanted: Sequence[str]) -> bool:
    """Whether `wanted` is one plain name. A selector is not, even if it picks one table today."""
    if len(wanted) != 1:
        return False
    if project.is_whole:
        first, *others = divide(project, wanted)
        return not others and "+" not in wanted[0] and names_one_table(first.member, first.wanted)
    if not is_selector(wanted[0]):
        return _expand(project, wanted[0]) is None
    catalog = catalog_of(project)
    return not TableKeys(catalog.graph, project.config, catalog.selectable).is_selector(wanted[0])


def remember_selection(
    project: Project, wanted: Sequence[str], excluded: Sequence[str], tables: list[str]
) -> None:
    """Store what selectors or dbt's names stood for, since the manifest may be unreadable next time."""
    if not project.config.dbt or list(wanted) == tables:
        return
    if len(wanted) == len(tables) == 1 and tables[0].endswith(f".{wanted[0].lower()}"):
        return
    key = _selection_key(wanted, excluded)
    with project.store.read() as connection:
        if SELECTED.get(connection, key) == tables:
            return
    with project.store.write() as connection:
        SELECTED.put(connection, tables, key)


def last_known_tables(project: Project, wanted: Sequence[str], excluded: Sequence[str]) -> list[str]:
    """The ids of the tables that a selection stands for, as far as is known without the warehouse.

    If the manifest cannot be read either, those that it stood for last time are among them.
    """
    graph = catalog_of(project).graph
    texts = list(wanted)
    dbt: AnyDbtProject
    try:
        dbt = dbt_of(project)
    except ConfigError as error:
        log.debug("Selectors are read without the manifest: %s", error)
        dbt = catalog_of(project).selectable
        with project.store.read() as connection:
            keys = [_selection_key(wanted, excluded), *(_selection_key([text], ()) for text in wanted)]
            for key in keys:
                texts += SELECTED.get(connection, key) or []
    found = _known_matches(graph, dbt, texts) - _known_matches(graph, dbt, excluded)
    return sorted(table for table in found if graph.nodes[table].relation and "." in table)


def _known_matches(graph: Graph, dbt: AnyDbtProject, texts: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for text in texts:
        for part in text.split() if is_selector(text) else [text]:
            try:
                node = None if is_selector(part) else graph.get(part)
                found |= {node.id} if node else select(graph, dbt, part)
            except (UnknownName, AmbiguousName) as error:
                log.debug("%s matches no known table: %s", part, error)
    return found


def _selection_key(wanted: Sequence[str], excluded: Sequence[str]) -> str:
    return hashlib.sha256(repr((list(wanted), list(excluded))).encode()).hexdigest()[:16]


def _expand(project: Project, text: str) -> list[str] | None:
    """The tables that a selector stands for, parents first. None for a plain name."""
    if is_selector(text):
        discover(project, text)
    catalog = catalog_of(project)
    graph = catalog.graph
    if is_selector(text):
        found = select(graph, catalog.selectable, text)
    elif not project.config.dbt or re.search('["`]', text) or graph.get(text):
        return None
    else:
        try:  # In dbt a bare word may also be a folder or a package.
            found = select(graph, catalog.selectable, f"fqn:{text}")
        except UnknownName:
            return None
    tables = [table for table in graph.in_build_order(found) if graph.nodes[table].relation]
    if not tables:
        raise UnknownName(f'"{text}" matches no table. For those that a consumer reads, write 1+NAME.')
    return tables


def discover(project: Project, text: str) -> None:
    """Add to the catalog the tables that match a `schema.pattern` and that only the warehouse knows."""
    if not project.has_warehouse:
        return
    for schema, pattern in _SCHEMA_PATTERN.findall(text):
        with project.warehouse() as warehouse:
            names = warehouse.tables_in(schema)
        for name in names:
            table = fold(name)[-1]
            if fnmatchcase(table, pattern.lower()) and not table.endswith(PREVIOUS):
                resolve(project, name)
