"""What has happened to a table's sources since its last good build."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from sqlglot import exp

from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.search.flow import size
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import QueryError
from dw_core.sql.fragments import output
from dw_core.sql.query_node import Untraceable
from dw_core.words import count, moment


def source_changes(probe: Probe, sources: Iterable[str], past: BuildHistory) -> Iterator[str]:
    good = past.good
    if good is None:
        return
    # A check long after its logical time was a backfill, whose own time says nothing of the data.
    since = good.checked_at if abs(good.checked_at - good.at) < timedelta(days=2) else good.at
    for source in sources:
        with suppress(Untraceable, QueryError):
            parts = []
            if (loaded := _loaded_at(probe, source)) and loaded > since:
                parts.append(f"was loaded at {moment(loaded)}, after the last good build")
            counts = past.logs[source].counts if source in past.logs else ()
            if counts and (rows := size(probe, probe.steps.stored(source))) != counts[-1][1]:
                parts.append(f"went from {counts[-1][1]:,} to {count(rows, 'row')}")
            if parts:
                yield f"{source} {', and '.join(parts)}."


def _loaded_at(probe: Probe, source: str) -> datetime | None:
    node = probe.dbt.nodes.get(source)
    if node is None or not node.loaded_at_field:
        return None
    rows = probe.steps.stored(source)
    (value,) = probe.values(
        output(rows), rows, exp.Max(this=probe.warehouse.parse_expression(node.loaded_at_field))
    )
    if not isinstance(value, datetime):
        return None
    return value if value.tzinfo else value.replace(tzinfo=timezone.utc)  # As dbt takes it.
