"""Reports a task's tables and results to Airflow's OpenLineage provider, where that is at work.

The provider asks once the task has ended, in a fork with a few seconds to live. So the task notes all that
takes the project, and the answer is made from those notes alone.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dw_core
from dw_core import extension

_LISTENER = "airflow.providers.openlineage.plugins.listener"
"""The provider loads this only if it has a transport, and is not disabled."""
_STATUSES = {"pass": "pass", "warn": "fail", "fail": "fail", "error": "error"}
"""By outcome. The others are no verdict, and `success` has no value for that."""

Dataset = tuple[str, str]
"""A namespace and a name."""


@dataclass(frozen=True)
class _Notes:
    checked: Mapping[Dataset, Sequence[dw_core.Report]]
    published: Sequence[Dataset]


class ReportsLineage:
    """For an operator whose results become the quality facets of its OpenLineage event."""

    log: Any
    _lineage_notes: _Notes | None = None

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        """Called by the provider, after a failure too."""
        from airflow.providers.openlineage.extractors import OperatorLineage
        from openlineage.client.event_v2 import OutputDataset

        notes = self._lineage_notes or _Notes({}, ())
        return OperatorLineage(
            inputs=[_input(dataset, reports) for dataset, reports in notes.checked.items()],
            outputs=[OutputDataset(*dataset) for dataset in notes.published],
        )


def note_lineage(
    task: ReportsLineage,
    project: dw_core.Project,
    reports: Sequence[dw_core.Report],
    published: Iterable[str] = (),
) -> None:
    """Note what was checked, and the ids of the tables that were published. This never raises."""
    if _LISTENER not in sys.modules:
        return
    try:
        inputs = extension.openlineage_names(project, [report.table for report in reports])
        outputs = extension.openlineage_names(project, published, published=True)
    except Exception as error:  # The task's own result must still get out.
        why = error if isinstance(error, dw_core.DwError) else type(error).__name__
        task.log.warning("OpenLineage gets no results of this task: %s", why)
        return
    checked: dict[Dataset, list[dw_core.Report]] = {}
    for report in reports:
        if report.table in inputs:
            checked.setdefault(inputs[report.table], []).append(report)
    task._lineage_notes = _Notes(checked, list(outputs.values()))


def _input(dataset: Dataset, reports: Sequence[dw_core.Report]) -> Any:
    from openlineage.client.event_v2 import InputDataset
    from openlineage.client.facet_v2 import data_quality_assertions_dataset

    assertions = []
    for report in reports:
        judged = [result for result in report.results if result.outcome.value in _STATUSES]
        assertions += [_assertion(result, report.enforced) for result in judged]
    facets: dict[str, Any] = {}
    if assertions:
        facet = data_quality_assertions_dataset.DataQualityAssertionsDatasetFacet(assertions)
        facets["dataQualityAssertions"] = facet
    # The specification has the assertions among an input's facets, and Airflow's own SQL checks among the
    # dataset's. openlineage-dbt sends both.
    input_facets = dict(facets)
    if metrics := _metrics([result for report in reports for result in report.results]):
        input_facets["dataQualityMetrics"] = metrics
    return InputDataset(*dataset, facets=facets, inputFacets=input_facets)


def _assertion(result: dw_core.Result, enforced: bool) -> Any:
    """A result's `detail` and `query` are left out, as they may name labels or quote the warehouse."""
    from openlineage.client.facet_v2 import data_quality_assertions_dataset

    is_key_of_several = result.check == "unique" and ", " in (result.column or "")
    assertion = data_quality_assertions_dataset.Assertion(
        assertion=result.test or result.check,
        success=result.outcome is dw_core.Outcome.PASS,
        column=None if is_key_of_several else result.column,
    )
    newer_fields = {
        "name": result.label,
        "status": _STATUSES[result.outcome.value],
        "severity": _severity(result, enforced),
        "actual": None if result.value is None else result.exact or _number(result.value),
        "expected": _bounds(result),
    }
    for field, value in newer_fields.items():
        if hasattr(assertion, field):  # An older client has fewer.
            setattr(assertion, field, value)
    return assertion


def _severity(result: dw_core.Result, enforced: bool) -> str | None:
    """Whether the result stops anything. One that passed does not tell what its failure would have done."""
    if result.outcome is dw_core.Outcome.PASS:
        return None
    if result.outcome is dw_core.Outcome.ERROR or (result.outcome is dw_core.Outcome.FAIL and enforced):
        return "error"
    return "warn"


def _bounds(result: dw_core.Result) -> str | None:
    bounds = []
    if result.low is not None:
        bounds.append(f">= {_number(result.low)}")
    if result.high is not None:
        bounds.append(f"<= {_number(result.high)}")
    return " and ".join(bounds) or None


def _number(value: float) -> str:
    return f"{value:.15g}"


def _metrics(results: Sequence[dw_core.Result]) -> Any:
    """The counts of rows and of NULLs, or None if no rows were counted."""
    from openlineage.client.facet_v2 import data_quality_metrics_input_dataset as metrics

    counts = [result.value for result in results if result.check == "row_count" and result.value is not None]
    if not counts:
        return None
    rows, columns = int(counts[0]), {}
    for result in results:
        if result.check == "null_rate" and result.column and result.value is not None:
            columns[result.column] = metrics.ColumnMetrics(nullCount=round(result.value * rows))
    return metrics.DataQualityMetricsInputDatasetFacet(columnMetrics=columns, rowCount=rows)
