"""Letting diagnosis follow a metric of Lightdash's as it does one in dw.yml."""

from __future__ import annotations

from dataclasses import replace

from dw_core.diagnosis.rules.cases import FailureToExplain
from dw_core.diagnosis.search.probe import OverBudget, Probe
from dw_core.errors import DwError, logged_and_ignored
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.lightdash.metrics import PREFIX, LightdashMetrics
from dw_core.runtime.project import Project
from dw_core.sql.query_node import Untraceable
from dw_core.warehouse.measure.scope import scope_of


def with_failed_metrics(project: Project, probe: Probe, case: FailureToExplain) -> FailureToExplain:
    """The case, with the definition of each of Lightdash's metrics that failed among its settings."""
    failure, settings = case.failure, case.settings
    failed = {result.name for result in failure.results if result.key.startswith(f"metric {PREFIX}")}
    if not failed or failure.table not in catalog_of(project).lightdash:
        return case
    metrics = dict(settings.metrics)
    with logged_and_ignored(DwError, Untraceable, OverBudget):
        relation = probe.relation(failure.table)
        scope = scope_of(probe.warehouse, relation, settings, failure.window, case.history.timezone)
        for name, metric in LightdashMetrics(project, failure.table, scope, settings).as_settings().items():
            if name in failed:
                metrics[name] = metric
    return replace(case, settings=settings.model_copy(update={"metrics": metrics}))
