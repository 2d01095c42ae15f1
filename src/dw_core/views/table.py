"""What a table's page says of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from dw_core.checks.publications import PublishingRecord
from dw_core.checks.results import Outcome, Result, Run, worst
from dw_core.checks.score import quality_score
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Note
from dw_core.lineage.graph import CHART, Node
from dw_core.store.holds import Hold
from dw_core.views.lineage_map import LineageMap
from dw_core.views.publication import KeptBack


@dataclass(frozen=True)
class Health:
    """The latest results from each of a table's sources. There is at least one run."""

    runs: Sequence[Run]

    @property
    def results(self) -> list[Result]:
        return [result for run in self.runs for result in run.results]

    @property
    def outcome(self) -> Outcome:
        return worst(result.outcome for result in self.results)

    @property
    def score(self) -> int | None:
        return quality_score(self.results)

    @property
    def checked_at(self) -> datetime:
        return max(run.checked_at for run in self.runs)

    @property
    def trouble(self) -> list[Result]:
        """What did not pass, the worst first."""
        order, results = (Outcome.FAIL, Outcome.ERROR, Outcome.WARN), self.results
        return [result for outcome in order for result in results if result.outcome is outcome]


@dataclass(frozen=True)
class TableRow:
    """A line of the list of tables."""

    name: str
    health: Health | None
    is_held: bool
    owners: tuple[str, ...]


@dataclass(frozen=True)
class TableFacts:
    """All that is known of one table or consumer, but for its series."""

    node: Node
    domain: str | None
    """None where the manifest would have to tell."""
    health: Health | None
    holds: Sequence[Hold]
    lineage: LineageMap
    lineage_is_recorded: bool
    """Whether it comes from incidents, because neither dw.yml nor a manifest has it here."""
    manifest_is_unread: bool
    incidents: Sequence[Incident]
    """Those that reach it: the open ones, then the others, the newest first."""
    notes: Sequence[Note]
    publishing: PublishingRecord | None
    kept_back: KeptBack | None

    @property
    def consumers(self) -> list[Node]:
        """Those that read it, however indirectly."""
        nodes = (self.lineage.graph.nodes[name] for name in self.lineage.names)
        readers = [node for node in nodes if node.consumer and node.id != self.node.id]
        return sorted(readers, key=lambda node: node.kind == CHART)
