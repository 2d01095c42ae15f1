"""When a source is the origin: which load brought the wrong rows, and which segment has them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta

from sqlglot import exp
from sqlglot.errors import SqlglotError

from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.load_findings import SourceLoads, with_loads_at_fault, with_recent_loads
from dw_core.diagnosis.search.changes import built_at
from dw_core.diagnosis.search.load_columns import LoadColumns, load_columns
from dw_core.diagnosis.search.load_counts import SourceRows, count_by_load, later_copies
from dw_core.diagnosis.search.probe import OverBudget, Probe
from dw_core.diagnosis.search.wrong_segment import FEWEST_WRONG, with_segment
from dw_core.errors import DwError, logged_and_ignored
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.expressions import Conditions, is_null, output_column
from dw_core.sql.query_node import QueryNode, Untraceable

BILLED_PAST = timedelta(days=14)
"""How far before the last good build loads are read, where reading is billed."""
_SETBACKS = (OverBudget, Untraceable, DwError, SqlglotError)


def with_load(
    probe: Probe,
    finding: Finding,
    wrong_rows: exp.Expr | None,
    history: BuildHistory,
    named_columns: Collection[str] = (),
) -> Finding:
    """A finding about a source, with its load and its segment as far as three queries can tell them.

    `wrong_rows` is a condition over the output of the source's stored node. Without one, NULLs and
    duplicates are picked out by the finding, and any other finding gets the loads since the last good build.
    A label is named only if its column, in lower case, is in `named_columns`. What cannot be measured is
    left out, and nothing is raised.
    """
    good_at = built_at(history.good) if history.good else None
    with logged_and_ignored(*_SETBACKS):
        node = probe.query_graph.stored(finding.table)
        columns = load_columns(probe, node)
        rows = _rows_in_question(node, finding, wrong_rows, columns)
        is_unbounded = probe.warehouse.engine.billed and not probe.reading.bound_of(finding.table)
        # The first copy of a key may be of any age, so all keys are read, as they were to find it.
        if is_unbounded and columns and not rows.repeated_key:
            rows = replace(rows, scope=_loaded_since(columns, (good_at or history.at) - BILLED_PAST))
            is_unbounded = False

        source = _source_loads(probe, rows, columns) if columns else None
        if source and rows.is_wrong is None:
            finding = with_recent_loads(finding, source, good_at)
        elif source:
            finding = with_loads_at_fault(finding, source, good_at)

        has_too_few = source is not None and source.wrong_rows < FEWEST_WRONG
        if finding.segment is None and not has_too_few and not is_unbounded:
            finding = with_segment(probe, finding, rows, named_columns)
    return finding


def _rows_in_question(
    node: QueryNode, finding: Finding, wrong_rows: exp.Expr | None, columns: LoadColumns | None
) -> SourceRows:
    if wrong_rows is not None:
        return SourceRows(node, is_wrong=wrong_rows)
    if finding.kind == "source_nulls" and (column := node.find(finding.column or "")):
        return SourceRows(node, is_wrong=is_null(output_column(column)))
    if finding.kind == "source_duplicates" and finding.duplicates and finding.duplicates.key:
        key = [node.find(name) or name for name in finding.duplicates.key]
        return SourceRows(node, is_wrong=later_copies(key, columns), repeated_key=key)
    return SourceRows(node)


def _source_loads(probe: Probe, rows: SourceRows, columns: LoadColumns) -> SourceLoads | None:
    """Airbyte's id is read from JSON, which may be malformed. The times alone will do then."""
    if columns.load_id and not columns.is_epoch_text:
        with logged_and_ignored(Untraceable):
            return count_by_load(probe, rows, columns)
        columns = replace(columns, load_id=None)
    return count_by_load(probe, rows, columns)


def _loaded_since(columns: LoadColumns, since: datetime) -> Conditions:
    earliest = int(since.timestamp()) if columns.is_epoch_text else since.date()
    return (columns.stamp >= exp.Literal.string(str(earliest)),)
