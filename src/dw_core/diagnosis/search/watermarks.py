"""When an incremental model has skipped a load: whether that load's own times are to blame."""

from __future__ import annotations

from sqlglot import exp

from dw_core.diagnosis.rules.gauges import Target
from dw_core.diagnosis.search.gauges import Gauge
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.errors import DwError, logged_and_ignored
from dw_core.incidents.diagnosis import Finding
from dw_core.lineage.columns import ColumnRef
from dw_core.lineage.influence import ANY
from dw_core.sql.query_node import Untraceable
from dw_core.warehouse.measure.scope import Scope
from dw_core.words import count, listed


def backdated_load(inquiry: Inquiry, model: str) -> Finding | None:
    """The input whose due load has no row past the model's watermark, if there is one."""
    if not inquiry.lacks_growth or not inquiry.probe.keeps_rows(model):
        return None
    with logged_and_ignored(Untraceable, DwError):
        watermark = _watermark_of(inquiry, model)
        if watermark and _stands_still(inquiry, model, watermark):
            return _finding(inquiry, model, watermark)
    return None


def _watermark_of(inquiry: Inquiry, model: str) -> str | None:
    """The column of which the model reads its own maximum."""
    replays = inquiry.changes.replays
    text = replays.text(model)
    for maximum in inquiry.probe.warehouse.parse_query(text).find_all(exp.Max) if text else ():
        select = maximum.parent_select
        if isinstance(maximum.this, exp.Column) and select and replays.tables_in(select) == [model]:
            return maximum.this.name
    return None


def _stands_still(inquiry: Inquiry, model: str, column: str) -> bool:
    scope = Scope(inquiry.probe.warehouse, inquiry.probe.relation(model))
    newest = scope.select(exp.Max(this=scope.column(column)))
    gauge, replays = Gauge(newest, Target(), "", lambda rows: {str(rows[0][0]): 1.0}), inquiry.changes.replays
    return replays.read(gauge, [], {}) == replays.read(gauge, [model], {})


def _finding(inquiry: Inquiry, model: str, watermark: str) -> Finding | None:
    inputs = inquiry.changes.inputs
    carried = inquiry.changes.lineage.influence_on([ColumnRef(model, watermark)]).carried
    tables = list(filter(inputs.is_input, carried))
    if len(tables) != 1:
        return None
    change, columns = inputs.change(tables[0]), sorted(carried[tables[0]] - {ANY})
    if change.rows is None or change.earlier_rows is None or change.rows <= change.earlier_rows:
        return None
    added = change.rows - change.earlier_rows
    summary = (
        f"The fault begins in {inquiry.probe.title(change.table)}: none of its {count(added, 'new row')} "
        f"has a later {listed(columns or [watermark])} than those before, so {model} skips them."
    )
    column = columns[0] if len(columns) == 1 else None
    return Finding("source_values", change.table, summary, column=column, rows=added)
