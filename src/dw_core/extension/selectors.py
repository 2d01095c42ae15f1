"""dbt's selectors, for an integration whose arguments take one name or a selection."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dw_core.config.warehouses import SELECTOR_METHODS, Prefixes
from dw_core.errors import DwError, log_handled
from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.selectable import SelectableProject
from dw_core.lineage.selectors import is_selector, select
from dw_core.names import DEFAULT_WAREHOUSE, split_prefix, table_id
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.members.names import divide
from dw_core.runtime.name_or_selector import as_selector
from dw_core.runtime.project import Project


def is_selection(project: Project, text: str) -> bool:
    """Tell a selector or a pattern, which is for `check_all`, from one table's name, which is for `check`.

    Args:
        project: From `Project.load`.
        text: What the user wrote. If the lineage cannot be read, its form alone decides.
    """
    try:
        first, *others = divide(project, [text])
        if others or (project.is_whole and "+" in text):
            return True
        text = " ".join(first.wanted)
        return as_selector(catalog_of(first.member), text) is not None
    except DwError:  # The check meets the same error, and makes the readers wait.
        log_handled()
        return is_selector(text)


def select_among(
    selector: str, tables: Mapping[str, str], manifest: Mapping[str, Any] | None = None
) -> set[str]:
    """Apply a selector or a pattern where no project is open yet, as while definitions are loaded.

    Args:
        selector: As `dw check` takes it.
        tables: The dbt unique id or the relation of each table to pick from, by a name of the caller's.
        manifest: dbt's manifest.json, parsed. Without it, only names and patterns match.

    Returns:
        The caller's names for those that are selected.

    Raises:
        DwError: It is no selector, or a part of it matches nothing.
    """
    entries = {split_prefix(table)[0] or DEFAULT_WAREHOUSE for table in tables.values()} - SELECTOR_METHODS
    if entries <= {DEFAULT_WAREHOUSE}:
        return _select_among(selector, tables, manifest)
    prefixes = Prefixes((DEFAULT_WAREHOUSE, *sorted(entries - {DEFAULT_WAREHOUSE})))
    located = {name: prefixes.split(table) for name, table in tables.items()}
    selected = set()
    for entry, text in prefixes.divide(selector).items():
        own = {name: table for name, (its, table) in located.items() if its == entry}
        selected |= _select_among(text, own, manifest if entry == DEFAULT_WAREHOUSE else None)
    return selected


def _select_among(selector: str, tables: Mapping[str, str], manifest: Mapping[str, Any] | None) -> set[str]:
    graph, selectable = Graph(), SelectableProject()
    if manifest is not None:
        from dw_core.dbt.manifest import outline_of

        outline = outline_of(dict(manifest))
        graph, selectable = outline.graph(), outline.selectable
    node_ids = {}
    for name, table in tables.items():
        node = graph.get(table) or graph.add(Node(table_id(table, graph.home), relation=table))
        if node.relation:  # An ephemeral model is no table.
            node_ids[name] = node.id
    selected = select(graph, selectable, selector)
    return {name for name, node_id in node_ids.items() if node_id in selected}
