"""Which tables are published, and from which candidates.

A candidate and its published table are one node. It has the published table's id, so that history, holds
and readers go by that name, and the candidate's relation, so that checks and diagnosis read the new build.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from dw_core.config.tables import Publish
from dw_core.errors import UnknownName
from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.table_settings import SettingsByTable
from dw_core.names import quote, split_name, table_id

T = TypeVar("T")
PREVIOUS = "__dw_previous"
"""What follows the candidate's name in that of the copy of the version before."""


@dataclass(frozen=True)
class PublishedTable:
    """Two names for the warehouse, each with its id in a graph that knows nothing of publishing."""

    id: str
    relation: str
    candidate_id: str
    candidate: str
    keep_previous: bool = False


@dataclass(frozen=True)
class PublishedTables:
    """Those of one project."""

    by_id: Mapping[str, PublishedTable]
    mistakes: Mapping[str, str]
    """By the id of a table whose `publish` cannot work. It stays an ordinary table."""

    @cached_property
    def _by_candidate(self) -> dict[str, PublishedTable]:
        return {table.candidate_id: table for table in self.by_id.values()}

    def id_for(self, node_id: str) -> str:
        """The published table's id for a candidate's. Any other stays as it is."""
        table = self._by_candidate.get(node_id)
        return table.id if table else node_id

    def node_for(self, node: Node) -> Node:
        """A candidate or a published table as the one node that both are. Any other stays as it is."""
        table = self.by_id.get(self.id_for(node.id))
        if table is None:
            return node
        return replace(
            node, id=table.id, relation=table.candidate, aliases=(*node.aliases, table.candidate_id)
        )

    def by_published_id(self, by_id: Mapping[str, T]) -> dict[str, T]:
        """The values under those ids. A candidate's wins over that of a source on the published table."""
        of_candidates = {self.id_for(key): value for key, value in by_id.items() if key in self._by_candidate}
        return {key: value for key, value in by_id.items() if key not in self._by_candidate} | of_candidates


NONE_PUBLISHED = PublishedTables({}, {})


def published_tables(graph: Graph, settings: SettingsByTable) -> PublishedTables:
    """Read every `publish` setting against a graph in which candidates are still nodes of their own."""
    by_id: dict[str, PublishedTable] = {}
    mistakes = {}
    for node_id in settings.those_setting("publish"):
        node, publish = graph.nodes[node_id], settings[node_id].publish
        if publish is None or not node.relation or node.id.endswith(PREVIOUS):
            continue
        try:
            table = _published_table(node, publish, graph)
        except UnknownName as error:
            mistakes[node.id] = str(error)
            continue
        if mistake := _mistake(table, graph, by_id):
            mistakes[node.id] = mistake
        else:
            by_id[table.id] = table
    return PublishedTables(by_id, mistakes)


def _published_table(node: Node, publish: Publish, graph: Graph) -> PublishedTable:
    own = node.relation or node.id
    other = _in_schema(publish.source or publish.to or "", own)
    relation, candidate = (own, other) if publish.source else (other, own)
    candidate_id = table_id(candidate, graph.home)
    if known := graph.nodes.get(candidate_id):
        candidate = known.relation or candidate
    published_id = node.id if publish.source else table_id(relation, graph.home)
    return PublishedTable(published_id, relation, candidate_id, candidate, publish.keep_previous)


def _in_schema(name: str, namesake: str) -> str:
    """A name of one part is a schema, and means the table there that is named like `namesake`."""
    if len(split_name(name)) > 1:
        return name
    parts = [quote(part.text) if part.quoted else part.text for part in split_name(namesake)]
    return ".".join([*parts[:-2], name, parts[-1]])


def _mistake(table: PublishedTable, graph: Graph, others: Mapping[str, PublishedTable]) -> str | None:
    published = graph.nodes.get(table.id)
    if table.id == table.candidate_id:
        return (
            f"{table.id} would be its own candidate. Under `tables`, write the published table's name with "
            "`publish: {from: CANDIDATE}`, or the candidate's with `publish: {to: SCHEMA}`."
        )
    if "." not in table.id:
        return f"{table.id} is published, so it needs its schema. Write it as schema.table under `tables`."
    if published and published.selector:
        return (
            f"dbt builds {table.id} itself, so its readers see each build before it is checked. "
            f"Have dbt build it as {table.candidate_id}, with the model's `schema`."
        )
    for other in others.values():
        is_the_same = (other.id, other.candidate_id) == (table.id, table.candidate_id)
        if not is_the_same and {other.id, other.candidate_id} & {table.id, table.candidate_id}:
            return (
                f"{table.candidate_id} is to be published as {table.id}, and {other.candidate_id} as "
                f"{other.id}. Give each its own two tables."
            )
    return None
