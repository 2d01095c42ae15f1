"""The parts of Lightdash's answers that an import uses."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from dw_core.consumers.api import Shape

T = TypeVar("T")


class Answer(Shape, Generic[T]):
    results: T


class Pagination(Shape):
    total_page_count: int
    total_results: int


class Listing(Shape, Generic[T]):
    data: list[T]
    pagination: Pagination | None = None


class User(Shape):
    first_name: str | None = None
    last_name: str | None = None


class Content(Shape):
    content_type: str
    uuid: str
    name: str = ""
    slug: str = ""
    source: str | None = None
    created_by: User | None = None


class Scheduler(Shape):
    scheduler_uuid: str
    name: str = ""
    cron: str = ""
    enabled: bool = True
    created_by_name: str | None = None
    dashboard_uuid: str | None = None
    saved_chart_uuid: str | None = None
    saved_sql_uuid: str | None = None
    filters: Any = None


class TileProperties(Shape):
    saved_chart_uuid: str | None = None
    saved_sql_uuid: str | None = None


class Tile(Shape):
    uuid: str = ""
    type: str = "unknown"
    properties: TileProperties = TileProperties.model_construct()


class Dashboard(Shape):
    tiles: list[Tile]
    filters: Any = None


class SqlChart(Shape):
    sql: str


class Field(Shape):
    """A dimension or a metric, of an explore or of one chart."""

    name: str
    table: str
    id: str | None = None
    """Only a chart's own dimensions have one."""
    sql: str = ""
    compiled_sql: str | None = None
    tables_references: list[str] | None = None
    filters: Any = None
    distinct_keys: list[str] | None = None
    dimension_id: str | None = None
    """What a bin divides."""
    base_metric_id: str | None = None
    time_dimension_id: str | None = None
    """These two make a comparison with an earlier period."""


class Calculation(Shape):
    name: str


class MetricQuery(Shape):
    dimensions: list[str] = []
    metrics: list[str] = []
    filters: Any = None
    sorts: Any = None
    table_calculations: list[Calculation] | None = None
    additional_metrics: list[Field] | None = None
    custom_dimensions: list[Field] | None = None


class Chart(Shape):
    table_name: str
    """The name of its explore."""
    metric_query: MetricQuery


class Table(Shape):
    sql_table: str
    dimensions: dict[str, Field] = {}
    metrics: dict[str, Field] = {}
    sql_where: str | None = None
    """Its `sql_filter`."""
    uncompiled_sql_where: str | None = None
    required_filters: Any = None
    primary_key: list[str] | None = None


class Join(Shape):
    table: str
    sql_on: str = ""
    compiled_sql_on: str | None = None
    tables_references: list[str] | None = None
    always: bool | None = None


class Explore(Shape):
    """One that did not compile has only its name and errors."""

    base_table: str = ""
    tables: dict[str, Table] = {}
    joined_tables: list[Join] = []
    target_database: str | None = None
