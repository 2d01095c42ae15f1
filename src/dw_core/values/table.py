"""Judging a load as a whole, so that one fault is one failure."""

from __future__ import annotations

from dataclasses import replace

from dw_core.checks.results import Outcome, Result
from dw_core.values.anomalies import Kind
from dw_core.values.judge import judge_values
from dw_core.values.layout import Layout
from dw_core.values.old_rows import judge_old_rows
from dw_core.values.profile import LoadStatus
from dw_core.values.table_size import judge_table_size
from dw_core.values.verdict import ValuesInput, Verdict
from dw_core.values.volume import judge_volume

_FROM_MISSING_ROWS = {
    kind.value for kind in (Kind.VANISHED_LABEL, Kind.LABEL_SHARE, Kind.VARIETY, Kind.STUCK, Kind.REPEATS)
}


def judge_load(inputs: ValuesInput, layout: Layout, *, has_new_rows: bool, only_warn: bool) -> list[Verdict]:
    """Those of `new_rows`, `values` and `old_rows` that apply. One that repeats a failure only warns."""
    volume = judge_volume(inputs, layout, has_new_rows=has_new_rows)
    values = judge_values(inputs)
    old_rows = judge_table_size(inputs) if inputs.load.size else judge_old_rows(inputs)

    count_failed = any(
        _failed(result) and result.check in ("row_count", "unique") for result in inputs.others
    )
    is_about_rows = values.result.name in _FROM_MISSING_ROWS
    if only_warn or count_failed or (_failed(values.result) and is_about_rows):
        volume = _as_warning(volume)
    if only_warn or (count_failed and is_about_rows):
        values = _as_warning(values)

    same_column = _failed(values.result) and values.result.column == old_rows.result.column
    # What a person released may since have been put right, and that is no restatement.
    was_released = inputs.previous is not None and inputs.previous.status is LoadStatus.FAILED
    if only_warn or same_column or was_released or (count_failed and old_rows.result.column is None):
        old_rows = _as_warning(old_rows)

    if volume.result.outcome is Outcome.SKIPPED and values.result.value is None:
        values = values._replace(result=replace(values.result, detail=f"{values.result.detail}; {layout}"))
    return [
        each
        for each in (volume, values, old_rows)
        if each is values or each.result.outcome is not Outcome.SKIPPED
    ]


def _failed(result: Result) -> bool:
    return result.outcome is Outcome.FAIL


def _as_warning(verdict: Verdict) -> Verdict:
    if not _failed(verdict.result):
        return verdict
    return verdict._replace(result=replace(verdict.result, outcome=Outcome.WARN))
