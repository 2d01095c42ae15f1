"""The `tables` section: what to check beyond the defaults."""

from __future__ import annotations

from dw_core.config.values import Duration, Names, Section, Text, Zone


class Freshness(Section):
    column: Text
    max_age: Duration
    timezone: Zone | None = None
    """The zone of a column that carries none. The default is the project's."""


class Metric(Section):
    expr: Text
    by: Text | None = None


class TableSettings(Section):
    domain: Text | None = None
    key: Names = ()
    allow_empty: bool = False
    freshness: Freshness | None = None
    metrics: dict[Text, Metric] = {}
