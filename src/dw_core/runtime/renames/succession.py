"""Which of a manifest's tables may have had another name. This only reads, so that a gate can ask."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from sqlalchemy.engine import Connection

from dw_core.runtime.renames.changes import Changes, changes_between
from dw_core.runtime.target import Known, Target
from dw_core.store import holds, known_models
from dw_core.store.holds import Hold


@dataclass(frozen=True)
class Succession:
    """A manifest, and how it differs from what the store knows."""

    target: Target
    known: Known | None
    changes: Changes = field(default_factory=Changes)

    @classmethod
    def of(cls, connection: Connection, target: Target, known: Known | None) -> Succession:
        """Compare the two. The store's models are read only if some are in other places."""
        if known is None:
            return cls(target, None)
        gone = known.summary.gone
        if known.summary.places == target.digest:
            return cls(target, known, Changes(gone=gone))
        before = known_models.models(connection, known.key, known.scope)
        return cls(target, known, changes_between(before, gone, target.models, target.sources))

    def again(self, connection: Connection) -> Succession:
        """The same comparison, after whatever other processes have settled meanwhile."""
        if self.known is None:
            return self
        summary = known_models.summaries(connection, self.known.key).get(self.known.scope)
        if summary is None or summary == self.known.summary:
            return self
        return Succession.of(connection, self.target, replace(self.known, summary=summary))

    @property
    def is_remembered(self) -> bool:
        """Whether the store has this very manifest's models."""
        return self.known is not None and self.known.summary.whole == self.target.whole_digest

    @property
    def doubts(self) -> dict[str, list[str]]:
        """By the id of a table that is gone, the tables that may be it under a new name."""
        doubts = {}
        for gone in self.changes.gone.values():
            if gone.successors:
                doubts[gone.model.table] = [self.target.models[other].table for other in gone.successors]
        return doubts


def inherited_holds(connection: Connection, succession: Succession | None) -> dict[str, list[Hold]]:
    """By table, the holds that stand under a name that it had, or may have had. Mostly there are none."""
    if succession is None:
        return {}
    former = [*succession.doubts, *(rename.old.table for rename in succession.changes.renames)]
    if not former or not holds.on(connection, former):
        return {}

    succession = succession.again(connection)
    inherited: dict[str, list[Hold]] = defaultdict(list)
    for rename in succession.changes.renames:
        inherited[rename.new.table] += _holds_on(connection, rename.old.table)
    for table, successors in succession.doubts.items():
        for hold in own_holds(connection, table):
            for successor in successors:
                detail = f"{hold.detail}. {doubt_in_words(table, successor)}"
                inherited[successor].append(replace(hold, detail=detail))
    return inherited


def with_inherited(
    found: Iterable[Hold], inherited: Mapping[str, list[Hold]], nodes: Iterable[str]
) -> tuple[Hold, ...]:
    """A gate's holds, and those that any of its `nodes` inherits. Each incident is named once."""
    every = list(found)
    for node in nodes if inherited else ():
        for hold in inherited.get(node, ()):
            named = {known.incident for known in every if known.incident}
            if hold not in every and hold.incident not in named:
                every.append(hold)
    return tuple(every)


def own_holds(connection: Connection, table: str) -> list[Hold]:
    """A table's holds that do not come down from its inputs. Those reach its successor by lineage."""
    return [hold for hold in _holds_on(connection, table) if _starts_at(connection, hold, table)]


def doubt_in_words(gone: str, successor: str) -> str:
    """That one table may be another, and how to settle it."""
    return (
        f"{gone} is gone from dbt, and {successor} may be its new name. If it is, run "
        f"`dw rename {gone} {successor} --as NAME`; if not, `dw retire {gone} --as NAME --reason TEXT`."
    )


def _holds_on(connection: Connection, table: str) -> list[Hold]:
    return [hold for hold in holds.on(connection, [table]) if not holds.is_left_behind(hold)]


def _starts_at(connection: Connection, hold: Hold, table: str) -> bool:
    if hold.table == table or hold.incident is None:
        return hold.table == table
    from dw_core.store import incidents

    incident = incidents.as_named_here(connection, hold.incident)
    held = {node.id: node for node in incident.impact if node.held}
    if table in incident.tables or table not in held:
        return True
    return not any(parent in held for parent in held[table].parents)
