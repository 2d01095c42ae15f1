"""The `tables` section: what to check beyond the defaults."""

from __future__ import annotations

import math
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from dw_core.config.periods import CalendarLength
from dw_core.config.values import Duration, Names, Section, Share, Text, Weekdays, Zone, listed, lowered


def _number(value: Any) -> float:
    """Read a finite number, which may be written as a percentage."""
    text = str(value).strip()
    try:
        number = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f'"{value}" is not a number. Write it as 1500, 0.25 or 25%')
    return number


def _margin(value: Any) -> str:
    """Check an amount or a percentage, and keep it as text so that the two can be told apart."""
    if _number(value) < 0:
        raise ValueError(f'"{value}" is negative. Write an amount such as 50, or a share such as 5%')
    return str(value).strip()


def split_margin(margin: str | None) -> tuple[float, float]:
    """A margin as an amount and a share, of which one is zero."""
    size = _number(margin or 0)
    if margin and margin.endswith("%"):
        return 0.0, size
    return size, 0.0


def _literal(value: Any) -> str:
    """Keep a column's value as text, until the column's type says what it is."""
    if not isinstance(value, (str, int, float, Decimal, date)):
        raise ValueError("expected a number, a date or text. NULLs are left to `null_rate`")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _require_order(low: object, high: object) -> None:
    """Refuse a `min` above its `max`. Limits that are not both numbers are let through."""
    try:
        swapped = _number(low) > _number(high)
    except ValueError:
        return
    if swapped:
        raise ValueError("`min` is above `max`. Swap them")


Number = Annotated[float, BeforeValidator(_number, json_schema_input_type=float | str)]
Margin = Annotated[str, BeforeValidator(_margin, json_schema_input_type=float | str)]
Value = Annotated[
    str,
    StringConstraints(strip_whitespace=False),
    BeforeValidator(_literal, json_schema_input_type=str | float | bool),
]
Values = Annotated[
    tuple[Value, ...],
    Field(min_length=1),
    BeforeValidator(listed, json_schema_input_type=Value | list[Value]),
]
TimeFormat = Annotated[Literal["epoch_seconds", "epoch_millis", "yyyymmdd"], BeforeValidator(lowered)]


def _values_mode(value: Any) -> Any:
    """Most YAML libraries turn a bare `off` into false."""
    return "off" if str(value).lower() == "false" else lowered(value)


ValuesMode = Annotated[
    Literal["fail", "warn", "off"],
    BeforeValidator(_values_mode, json_schema_input_type=Literal["fail", "warn", "off", False]),
]
Severity = Annotated[Literal["fail", "warn"], BeforeValidator(lowered)]


class Check(Section):
    """What every check can set."""

    severity: Severity | None = None
    """With `warn`, what would fail only warns. The default is the table's."""


class Watch(Check):
    """How a series is judged: by fixed limits, and by its baseline."""

    min: Number | None = None
    max: Number | None = None
    baseline: bool = True
    direction: Annotated[Literal["both", "up", "down"], BeforeValidator(lowered)] = "both"
    sensitivity: Annotated[Literal["low", "normal", "high"], BeforeValidator(lowered)] | None = None
    min_change: Margin | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Watch:
        _require_order(self.min, self.max)
        return self


class NullRate(Watch):
    """How a column's share of NULLs is judged."""

    min: Share | None = None
    max: Share | None = None


class Freshness(Check):
    """How old a table's newest row may be."""

    column: Text
    format: TimeFormat | None = None
    """How numbers stand for times. Dates, timestamps and ISO text need none."""
    max_age: Duration
    timezone: Zone | None = None
    """The zone of a column that carries none. The default is the project's."""


class TimeWindow(Section):
    """The time column by which a check reads one period's rows, and not the whole table."""

    column: Text
    format: TimeFormat | None = None
    """How numbers stand for times. Dates, timestamps and ISO text need none."""
    length: CalendarLength = timedelta(days=1)
    """The period to check when the caller gives no window."""
    delay: CalendarLength = timedelta(0)
    """How long after its end a period's rows have all arrived. It is not checked sooner."""
    timezone: Zone | None = None
    independent: bool = False
    """Says that each window is made from the same window of its inputs, where no dbt SQL shows it."""

    @model_validator(mode="before")
    @classmethod
    def _from_column_name(cls, data: Any) -> Any:
        return {"column": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _has_length(self) -> TimeWindow:
        if not self.length:
            raise ValueError("`length` is zero. Write a period such as 1h, 1d or 1 month")
        return self


class Publish(Section):
    """Where a table is built, apart from where its readers see it."""

    source: Text | None = Field(default=None, alias="from")
    """On the published table: its candidate, or the schema in which that has the same name."""
    to: Text | None = None
    """On the candidate: the published table, or the schema in which that has the same name."""
    keep_previous: bool = False
    """Whether a copy of the rows that are replaced is kept, for `dw restore`."""

    @model_validator(mode="after")
    def _from_or_to(self) -> Publish:
        if (self.source is None) == (self.to is None):
            raise ValueError("give either `from`, where it is built, or `to`, where it is published")
        return self


class Reference(Section):
    """The column of another table in which each value must be found."""

    table: Text
    column: Text
    filter: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_dotted_name(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        table, _, column = data.rpartition(".")
        if not table:
            raise ValueError(f'"{data}" names no column. Write it as table.column')
        return {"table": table, "column": column}


class ColumnSettings(Check):
    """The checks on one column."""

    null_rate: NullRate | None = None
    json_null: bool = False
    """Whether a JSON null counts as NULL."""
    unique: bool = False
    accepted_values: Values | None = None
    min: Value | None = None
    max: Value | None = None
    references: Reference | None = None
    tolerance: Margin | None = None
    """How many rows may break `accepted_values`, the range or `references`."""

    @model_validator(mode="after")
    def _ordered(self) -> ColumnSettings:
        _require_order(self.min, self.max)
        return self


class Query(Section):
    """A number from the warehouse, or one for each segment."""

    expr: Text | None = None
    sql: Text | None = None
    by: Text | None = None
    filter: Text | None = None

    @model_validator(mode="after")
    def _expr_or_sql(self) -> Query:
        if (self.expr is None) == (self.sql is None):
            raise ValueError("give either `expr`, such as count(*), or `sql`, a whole query")
        if self.sql and self.filter:
            raise ValueError("`filter` goes with `expr`. Put the condition in the query")
        return self


class Metric(Query, Watch):
    """A number from the warehouse that is judged as a series."""


class Reconciliation(Query, Check):
    """A number from the table that must agree with the query in `against`."""

    against: Text
    tolerance: Margin | None = None


class TableSettings(Section):
    """The checks on one table, beyond the defaults."""

    domain: Text | None = None
    severity: Severity = "fail"
    key: Names = ()
    allow_empty: bool = False
    days: Weekdays | None = None
    """The days on which it is loaded. On the others it neither ages nor is empty."""
    filter: Text | None = None
    window: TimeWindow | None = None
    ignore: Names = ()
    row_count: Watch | None = None
    null_rate: NullRate | None = None
    """For every column, under what `columns` says."""
    schema_changes: Severity | None = None
    values: ValuesMode | None = None
    """The checks of values: `fail`, `warn` or `off`. The default is the project's."""
    new_rows: Text | None = None
    """The time column by which the table grows, or `all` if it is replaced. The default is to work it out."""
    learn_past: bool | None = None
    """Whether the first check learns from the table's last weeks. It does, unless queries are billed."""
    show_labels: bool = False
    """Whether findings may name labels. Those of a sensitive or masked column are never named."""
    freshness: Freshness | None = None
    columns: dict[Text, ColumnSettings] = {}
    metrics: dict[Text, Metric] = {}
    lightdash_metrics: ValuesMode | None = None
    """Lightdash's metrics in dbt's `meta`: `fail`, `warn` or `off`. The default is the project's."""
    max_segments: Annotated[int, Field(ge=1)] = 1000
    reconcile: dict[Text, Reconciliation] = {}
    recorded: dict[Text, Watch] = {}
    """How values that are computed elsewhere are judged."""
    publish: Publish | None = None
    """Checks read a candidate, and `dw publish` copies it to the table that readers see."""
    dbt_warnings: Severity = "warn"
    """What it is when a dbt test of severity warn finds rows."""
