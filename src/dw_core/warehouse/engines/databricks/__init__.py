"""Databricks's traits. `sign_in` makes a client, `statements` runs SQL, and `session` reads the catalogue."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dw_core.warehouse.engines.base import Engine, call

if TYPE_CHECKING:
    from pathlib import Path

    from sqlglot import exp

    from dw_core.warehouse.base import Warehouse
    from dw_core.warehouse.engines.canonical import Canonical
    from dw_core.warehouse.engines.dbt_target import DbtTarget
    from dw_core.warehouse.engines.saved_connection import SavedConnection
    from dw_core.warehouse.grants import Grants
    from dw_core.warehouse.url import Url
    from dw_core.warehouse.writing.writer import Writer


class Databricks(Engine):
    """A SQL warehouse with Unity Catalog, through the SDK's statement API."""

    name = "databricks"
    title = "Databricks"
    schemes = ("databricks",)
    connection_classes = (("databricks.sdk", "WorkspaceClient"), ("dagster_databricks", "DatabricksClient"))
    connection_labels = ("Databricks",)
    connection_noun = "client"
    connection_needs_url = True
    saved_connection_types = ("databricks",)

    quote_mark = "`"
    backslash_escapes = True
    first_values_column = "col1"
    acting_functions = ("http_request", "java_method", "(try_)?reflect", "remote_query", "(try_)?secret")
    billed = True
    timestamps_are_utc = True
    subqueries_in_aggregates = False
    has_transactions = False
    add_column = "ADD COLUMN"
    retype_column = "TYPE"
    dbt_mask_advice = "Give the column `column_mask: {{function: FUNCTION}}` in its YAML."
    dbt_types = {}

    def connect(self, url: Url, root: Path) -> Warehouse:
        return self.adopt(None, url)

    def adopt(self, connection: Any, url: Url) -> Warehouse:
        from dw_core.warehouse.engines.databricks.session import DatabricksWarehouse

        return DatabricksWarehouse(connection, url)

    def open_writer(self, connection: Any, url: Url, root: Path) -> Writer:
        from dw_core.warehouse.engines.databricks.writer import DatabricksWriter

        return DatabricksWriter(connection, url)

    def write(self, query: exp.Expr, **options: Any) -> str:
        """Spark reads `FROM t WHERE (active)` as an alias named WHERE, with a list of one column."""
        from sqlglot import exp

        query = query.copy()
        for clause in list(query.find_all(exp.Where, exp.Having, exp.Qualify)):
            if isinstance(column := clause.this.unnest(), exp.Column):
                clause.set("this", column)
        return super().write(query, **{**options, "copy": False})

    def instant_in_zone(self, wall_time: exp.Expr, zone: str) -> exp.Expr:
        """It goes by way of text with an offset, as a plain cast would take the session's zone."""
        from sqlglot import exp

        zones = exp.Literal.string(zone), exp.Literal.string("UTC")
        in_utc = call("CONVERT_TIMEZONE", *zones, exp.cast(wall_time, "timestampntz"))
        return exp.cast(call("CONCAT", self.as_text(in_utc), exp.Literal.string("+00:00")), "timestamptz")

    def json_document(self, value: exp.Expr, *, is_text: bool) -> exp.Expr:
        """GET_JSON_OBJECT reads only text."""
        return value if is_text else call("TO_JSON", value)

    def is_not_json_null(self, value: exp.Expr, column_type: str) -> exp.Expr:
        """IS_VARIANT_NULL is false for a NULL."""
        from sqlglot import exp

        return exp.and_(value.is_(exp.null()).not_(), call("IS_VARIANT_NULL", value.copy()).not_())

    def grants(self) -> Grants:
        from dw_core.warehouse.engines.databricks.grants import DatabricksGrants

        return DatabricksGrants()

    def canonical(self) -> Canonical:
        from dw_core.warehouse.engines.databricks.canonical import DatabricksCanonical

        return DatabricksCanonical()

    def row_hash(self, columns: list[exp.Expr]) -> exp.Expr:
        """XXHASH64 takes no map or variant, and passes over a NULL, so it is given text."""
        from sqlglot import exp

        texts = [call("COALESCE", self.as_text(column), exp.Literal.string("dw:null")) for column in columns]
        return call("XXHASH64", *texts)

    def openlineage_namespace(self, url: Url) -> str | None:
        return f"databricks://{url.host.partition(':')[0].lower()}"

    def url_from_dbt(self, target: DbtTarget) -> str:
        from dw_core.warehouse.engines.databricks.urls import from_dbt

        return from_dbt(target)

    def url_from_saved(self, saved: SavedConnection, configured: Url | None) -> str:
        from dw_core.warehouse.engines.databricks.urls import from_saved

        return from_saved(saved, configured)


ENGINE = Databricks()
