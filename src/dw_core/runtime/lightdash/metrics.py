"""Lightdash's metrics in a table's check. Nobody asked for them there, so none can make it an error."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import replace

from sqlglot import exp

from dw_core.checks.inputs import CheckInput, MetricValues, NotMeasured, Profile
from dw_core.checks.metrics import metrics
from dw_core.checks.results import Outcome, Result
from dw_core.config.tables import Metric, TableSettings
from dw_core.errors import QueryError
from dw_core.lightdash.choice import Choice, choose
from dw_core.lightdash.model import Model
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.column_hints import sensitive_columns
from dw_core.runtime.project import Project
from dw_core.warehouse.measure.metrics import measured
from dw_core.warehouse.measure.scope import Scope
from dw_core.words import some

PREFIX = "lightdash."
FEWEST_ROWS = 3
"""A sum or an average of fewer rows would show them."""
_IF_ONLY_WARNING = {Outcome.FAIL: Outcome.WARN, Outcome.WARN: Outcome.PASS, Outcome.LEARNING: Outcome.SKIPPED}
"""Nothing but a clear move may keep the table from passing."""


class LightdashMetrics:
    """The metrics of one model, as series that are judged like those in dw.yml."""

    def __init__(self, project: Project, table: str, scope: Scope, settings: TableSettings) -> None:
        model = Model.unpack(catalog_of(project).lightdash[table])
        self._scope, self._settings = scope, settings
        self._only_warns = (settings.lightdash_metrics or project.config.lightdash_metrics) == "warn"
        try:
            self.choice = choose(model, scope, sensitive_columns(project, table, scope.relation))
        except QueryError as error:
            reason = f"it could not be tried: {str(error).rstrip('.')}"
            self.choice = Choice(left_out=dict.fromkeys(model.metrics, reason))

    def aggregates(self) -> dict[Hashable, exp.Expr]:
        """What the check's pass is to compute. Metrics that are alike share a column."""
        wanted: dict[Hashable, exp.Expr] = {}
        for name, aggregate in self.choice.taken.items():
            for part in (aggregate, *self.choice.rows_behind[name]):
                wanted[self._label(part)] = part.copy()
        return wanted

    def as_settings(self) -> dict[str, Metric]:
        """The metrics as dw.yml would have them. One of the same name there takes the place of ours."""
        found = {}
        for name, aggregate in self.choice.taken.items():
            if PREFIX + name not in self._settings.metrics:
                found[PREFIX + name] = Metric(
                    expr=self._scope.warehouse.engine.write(aggregate),
                    severity="fail"
                    if self._only_warns
                    else None,  # To tell a clear move from a doubtful one.
                    sensitivity="low",
                )
        return found

    def results(self, inputs: CheckInput) -> list[Result]:
        """A result for each metric that has a value. Any result for another would count as proof."""
        if not inputs.profile.rows:
            return []
        values, lacking = {}, []
        settings = self.as_settings()
        for name in list(settings):
            if value := self._value(name.removeprefix(PREFIX), inputs.profile):
                values[name] = value
            else:
                lacking.append(name.removeprefix(PREFIX))
                del settings[name]
        ours = replace(
            inputs,
            settings=inputs.settings.model_copy(update={"metrics": settings}),
            profile=replace(inputs.profile, metrics=values),
        )
        results = list(metrics(ours))
        if self._only_warns:
            results = [
                replace(each, outcome=_IF_ONLY_WARNING.get(each.outcome, each.outcome)) for each in results
            ]
        if lacking:
            detail = f"too few rows, or the query failed or took too long, for {some(lacking, 5)}"
            results.append(Result("metric", Outcome.SKIPPED, name=f"{PREFIX}*", detail=detail))
        return results

    def _value(self, name: str, profile: Profile) -> MetricValues | None:
        aggregate = self.choice.taken[name]
        behind = [profile.more.get(self._label(count)) for count in self.choice.rows_behind[name]]
        if any(not isinstance(rows, int) or 0 < rows < FEWEST_ROWS for rows in behind):
            return None
        answer = profile.more.get(self._label(aggregate))
        was_computed = self._label(aggregate) in profile.more
        if was_computed and answer is None and isinstance(aggregate, exp.Sum) and not any(behind):
            answer = 0
        found = measured(aggregate, [None], [answer])
        if isinstance(found, NotMeasured) or answer is None or not math.isfinite(answer):
            return None
        return replace(found, values={None: float(answer)})

    def _label(self, aggregate: exp.Expr) -> Hashable:
        return PREFIX, self._scope.warehouse.engine.write(aggregate)
