"""What has happened to a table's sources since its last good build."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone

from sqlglot import exp

from dw_core.checks.builds import GoodBuild
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import QueryError, logged_and_ignored
from dw_core.sql.fragments import from_output
from dw_core.sql.query_node import Untraceable
from dw_core.words import count, moment

_BACKFILL_AFTER = timedelta(days=2)


def source_changes(probe: Probe, sources: Iterable[str], history: BuildHistory) -> Iterator[str]:
    """A sentence for each source that has been loaded, or has changed size, unless it cannot be read."""
    if history.good is None:
        return
    since = built_at(history.good)
    for source in sources:
        with logged_and_ignored(Untraceable, QueryError):
            if changes := _changes_to(probe, source, since, history.last_count(source)):
                yield f"{source} {', and '.join(changes)}."


def built_at(good: GoodBuild) -> datetime:
    """A check long after its logical time was a backfill, whose own time says nothing of the data."""
    if abs(good.checked_at - good.at) < _BACKFILL_AFTER:
        return good.checked_at
    return good.at


def _changes_to(probe: Probe, source: str, since: datetime, earlier_rows: int | None) -> list[str]:
    changes = []
    loaded_at = _loaded_at(probe, source, since)
    if loaded_at and loaded_at > since:
        changes.append(f"was loaded at {moment(loaded_at)}, after the last good build")
    if earlier_rows is not None:
        rows = probe.row_count(probe.query_graph.stored(source))
        if rows != earlier_rows:
            changes.append(f"went from {earlier_rows:,} to {count(rows, 'row')}")
    return changes


def _loaded_at(probe: Probe, source: str, since: datetime) -> datetime | None:
    """The newest value of the source's `loaded_at_field`, if any. Rows before `since` may go unread."""
    dbt_node = probe.dbt.nodes.get(source)
    if dbt_node is None or not dbt_node.loaded_at_field:
        return None
    node = probe.query_graph.stored(source)
    loaded_at = probe.warehouse.parse_expression(dbt_node.loaded_at_field)
    rows = from_output(node)
    if probe.warehouse.engine.billed:
        rows = rows.where(exp.paren(loaded_at) >= exp.Literal.string(str(since.date() - timedelta(days=1))))
    (value,) = probe.aggregate(rows, node, exp.Max(this=loaded_at))
    if not isinstance(value, datetime):
        return None
    return value if value.tzinfo else value.replace(tzinfo=timezone.utc)  # As dbt takes it.
