"""The lineage and checksums of a dbt project, apart from the code that reads them from a manifest."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from dw_core.config.dbt_meta import Meta
from dw_core.dbt.key_rules import KeyRule
from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.published import PublishedTables
from dw_core.lineage.selectable import SelectableProject


@dataclass(frozen=True)
class Outline:
    """The part of a manifest that gates need."""

    home: tuple[str, ...]
    nodes: tuple[Node, ...]
    edges: tuple[tuple[str, str], ...]
    versions: dict[str, str]
    """A checksum for each model, seed and snapshot, and for the macros that they use, by unique id."""
    macros: dict[str, list[str]]
    """The macros that each of those calls."""
    warning: str | None = None
    time_columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """By table id, the columns that dbt names as its time, each with the setting that does."""
    sensitive_columns: dict[str, list[str]] = field(default_factory=dict)
    """By table id."""
    key_rules: dict[str, list[KeyRule]] = field(default_factory=dict)
    """By table id, the keys that have an allowance. A node has the others."""
    selectable: SelectableProject = field(default_factory=SelectableProject)
    meta: dict[str, list[Meta]] = field(default_factory=dict)
    """By table id, what stands under `meta.dw`. A later one wins."""
    project_name: str = ""
    code_digest: str = ""
    """Differs between two manifests if any model's SQL may."""
    lightdash: dict[str, str] = field(default_factory=dict)
    """By table id, the metrics and row filter that its `meta` has for Lightdash, as JSON."""

    def versions_of(self, unique_ids: Iterable[str]) -> dict[str, str]:
        """The checksums of these nodes, and of the macros that they call at any depth."""
        found: dict[str, str] = {}
        pending = deque(unique_ids)
        while pending:
            uid = pending.popleft()
            if uid in self.versions and uid not in found:
                found[uid] = self.versions[uid]
                pending += self.macros.get(uid, ())
        return found

    def with_published(self, published: PublishedTables) -> Outline:
        """The same, with each candidate under its published table's id."""
        rekey = published.by_published_id
        return replace(
            self,
            nodes=tuple(map(published.node_for, self.nodes)),
            edges=tuple((published.id_for(parent), published.id_for(child)) for parent, child in self.edges),
            time_columns=rekey(self.time_columns),
            sensitive_columns=rekey(self.sensitive_columns),
            key_rules=rekey(self.key_rules),
            selectable=replace(self.selectable, nodes=rekey(self.selectable.nodes)),
            meta=rekey(self.meta),
            lightdash=rekey(self.lightdash),
        )

    def graph(self) -> Graph:
        """A new graph of the nodes and edges."""
        graph = Graph(self.home)
        for node in self.nodes:
            graph.add(node)
        for parent, child in self.edges:
            graph.link(parent, child)
        return graph
