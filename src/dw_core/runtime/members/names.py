"""From a name or a selector that may have a prefix, to the member that knows it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dw_core.errors import DwError, UnknownName, logged_and_ignored
from dw_core.lineage.selectors import Selector, is_selector
from dw_core.names import table_id
from dw_core.runtime.catalog import catalog_of, resolve
from dw_core.runtime.name_or_selector import as_selector, known_tables
from dw_core.runtime.project import Project

if TYPE_CHECKING:
    from dw_core.warehouse.base import Warehouse
    from dw_core.warehouse.relation import Relation


@dataclass
class Share:
    """One member's part of a selection, without prefixes."""

    member: Project
    wanted: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)


def locate(project: Project, name: str) -> tuple[Project, str]:
    """The member that has a table or consumer, and its name there. Any other project has it itself."""
    if not project.is_whole:
        return project, name
    entry, rest = project.prefixes.split(name)
    return owner_of(project.members[entry], rest)


def locate_id(project: Project, node_id: str) -> tuple[Project, str]:
    """A member in the warehouse of an id that `project` uses, and the id there. This reads no manifest."""
    if not project.members:
        return project, node_id
    warehouse, rest = project.viewpoint.split(node_id)
    if warehouse == project.viewpoint.name and not project.is_whole:
        return project, rest
    return project.members[warehouse], rest


@contextmanager
def open_table(project: Project, name: str) -> Iterator[tuple[Warehouse, Relation]]:
    """A connection to the warehouse of any table's name, and the table as that describes it.

    For a published table that is what its readers see, unless `name` is the candidate's relation.
    """
    member, name = locate(project, name)
    node, catalog = resolve(member, name), catalog_of(member)
    if node.relation is None:
        raise UnknownName(f"{node.id} is not a table in the warehouse. Name a table that it reads.")
    relation = node.relation
    published = catalog.published.by_id.get(node.id)
    if published and table_id(name, catalog.graph.home) != published.candidate_id:
        relation = published.relation
    with member.warehouse() as warehouse:
        yield warehouse, warehouse.describe(relation)


def owner_of(member: Project, name: str) -> tuple[Project, str]:
    """Of the dbt projects in one warehouse: that which builds a table, else lists it, else knows it."""
    if len(member.same_warehouse) < 2:
        return member, name
    node_id, claims = None, []
    for other in member.same_warehouse:
        with logged_and_ignored(DwError):  # If it is the member's own, its next step raises that too.
            catalog = catalog_of(other)
            node = catalog.graph.nodes.get(node_id) if node_id else catalog.graph.get(name)
            if node:
                node_id = node.id if node.relation else None
                claims.append(((bool(node.selector), node.id in catalog.settings), other))
        if other is member and not claims and not _has_catalog(member):
            return member, name
    if not claims:
        return member, name
    owner = max(claims, key=lambda claim: claim[0])[1]
    return owner, name if owner is member else node_id or name


def divide(project: Project, wanted: Sequence[str], excluded: Sequence[str] = ()) -> list[Share]:
    """Each member's part of a selection. A `+` or an `@` follows the lineage into the other members."""
    if not project.is_whole:
        return [Share(project, list(wanted), list(excluded))]
    shares: dict[Project, Share] = {}
    left_out = [part for text in excluded for part in _parts(project, text)]
    for text in wanted:
        for member, part in _parts(project, text):
            if part in _excluded_tables(member, left_out):
                continue
            share = shares.setdefault(member, Share(member))
            if part not in share.wanted:
                share.wanted.append(part)
    for member, part in left_out:
        if member in shares:
            shares[member].excluded.append(part)
    if wanted and not shares:
        raise UnknownName("--exclude leaves no table. Narrow it.")
    return list(shares.values())


def _has_catalog(member: Project) -> bool:
    with logged_and_ignored(DwError):
        return bool(catalog_of(member))
    return False


def _parts(project: Project, text: str) -> list[tuple[Project, str]]:
    parts = []
    for entry, part in project.prefixes.divide(text).items():
        member = project.members[entry]
        if is_selector(part):
            parts += _with_relatives_elsewhere(member, part)
        else:
            parts.append(owner_of(member, part))
    return parts


def _with_relatives_elsewhere(member: Project, text: str) -> list[tuple[Project, str]]:
    """A selector, and by their ids the tables that it reaches only through other members."""
    own = [(member, text)]
    if "+" not in text and "@" not in text:
        return own
    with logged_and_ignored(DwError):  # The member meets the same error when it reads the selector.
        catalog = catalog_of(member)
        if not as_selector(catalog, text):
            return own
        nearby = Selector(catalog.graph, catalog.selectable, text)
        nearby.require_matches()
        here, lineage = nearby.selected(), catalog.lineage
        further = Selector(catalog.graph, catalog.selectable, text, lineage).selected() - here
        tables = [table for table in lineage.in_build_order(further) if lineage.nodes[table].relation]
        if tables and not any(lineage.nodes[node_id].relation for node_id in here):
            own = []
        return own + [owner_of(*locate_id(member, table)) for table in tables]
    return own


def _excluded_tables(member: Project, left_out: Sequence[tuple[Project, str]]) -> set[str]:
    found: set[str] = set()
    for other, text in left_out:
        if other is member:
            with logged_and_ignored(DwError):  # Only the warehouse may know it.
                found.update(node.id for node in known_tables(catalog_of(member), text))
    return found
