"""For arguments that take one name or a selector: which of the two a text is, and what it stands for."""

from __future__ import annotations

import re

from dw_core.errors import AmbiguousName, UnknownName
from dw_core.lineage.graph import Node
from dw_core.lineage.selectors import Selector, is_selector, select
from dw_core.runtime.catalog import Catalog, refuse_as_not_imported


def _is_known_name(catalog: Catalog, text: str) -> bool:
    """Whether a table or consumer, or several, go by this name."""
    try:
        return catalog.graph.get(text) is not None
    except AmbiguousName:
        return True
    except UnknownName:  # Few selectors would be valid names.
        return False


def as_selector(catalog: Catalog, text: str) -> str | None:
    """The selector that `text` is, or None if it is one name. A name that is known is never a selector."""
    if _is_known_name(catalog, text):
        return None
    refuse_as_not_imported(catalog, text)  # It must not pass for a path.
    if is_selector(text):
        return text
    if catalog.outline is None or not re.fullmatch(r"[\w.-]+", text):
        return None
    folder = f"fqn:{text}"  # In dbt a bare word may also be a folder or a package.
    return folder if Selector(catalog.graph, catalog.selectable, folder).selected() else None


def known_tables(catalog: Catalog, text: str, exclude: str | None = None) -> list[Node]:
    """The tables in the catalog that `text` selects or names, less those of `exclude`.

    Raises:
        UnknownName: None is left, or a part of either text matches nothing.
    """
    graph = catalog.graph
    found = {node_id for node_id in _matches(catalog, text) if graph.nodes[node_id].relation}
    if not found:
        raise UnknownName(f'"{text}" matches no table. For those that a consumer reads, write 1+NAME.')
    if exclude:
        found -= _matches(catalog, exclude)
    if not found:
        raise UnknownName(f'Excluding "{exclude}" leaves no table of "{text}". Narrow it.')
    return [graph.nodes[table] for table in sorted(found)]


def _matches(catalog: Catalog, text: str) -> set[str]:
    selector = as_selector(catalog, text)
    if selector is None:
        return {catalog.graph.find(text).id}
    return select(catalog.graph, catalog.selectable, selector)
