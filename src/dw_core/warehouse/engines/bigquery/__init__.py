"""BigQuery's traits. `sign_in` makes a client, and `session` talks to the service."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from dw_core.errors import ConfigError
from dw_core.names import Case
from dw_core.warehouse.engines.base import Engine, call
from dw_core.warehouse.family import Family
from dw_core.warehouse.fingerprint import Fingerprint

if TYPE_CHECKING:
    from pathlib import Path

    from sqlglot import exp

    from dw_core.warehouse.base import Warehouse
    from dw_core.warehouse.engines.canonical import Canonical
    from dw_core.warehouse.engines.dbt_target import DbtTarget
    from dw_core.warehouse.grants import Grants
    from dw_core.warehouse.url import Url
    from dw_core.warehouse.writing.writer import Writer


class BigQuery(Engine):
    """BigQuery, through Google's client library."""

    name = "bigquery"
    title = "BigQuery"
    schemes = ("bigquery",)
    connection_classes = (("google.cloud.bigquery", "Client"),)
    connection_labels = ("BigQuery",)
    connection_noun = "client"
    has_project_domains = True

    case = Case.AS_WRITTEN
    quote_mark = "`"
    reserved_words_from = "bigquery"
    extra_line_comments = ("#",)
    backslash_escapes = True
    acting_functions = ("external_query",)
    table_hides_column = True
    billed = True
    timestamps_are_utc = True
    dbt_mask_advice = (
        "Give the column `policy_tags: [TAG]` in its YAML, with `persist_docs: {{columns: true}}`."
    )
    null_arrays_are_empty = True
    limit_reads_less = False
    pseudo_columns = {"_PARTITIONTIME": Family.INSTANT, "_PARTITIONDATE": Family.DATE}
    dbt_types = {"integer": "INT64", "float": "FLOAT64"}

    def connect(self, url: Url, root: Path) -> Warehouse:
        from dw_core.warehouse.engines.bigquery.session import BigQueryWarehouse, connect

        return connect(url, root, BigQueryWarehouse)

    def adopt(self, connection: Any, url: Url) -> Warehouse:
        from dw_core.warehouse.engines.bigquery.session import BigQueryWarehouse, adopt

        return adopt(connection, url, BigQueryWarehouse)

    def open_writer(self, connection: Any, url: Url, root: Path) -> Writer:
        from dw_core.warehouse.engines.bigquery.session import adopt, connect
        from dw_core.warehouse.engines.bigquery.writer import BigQueryWriter

        if connection is None:
            return connect(url, root, BigQueryWriter)
        return adopt(connection, url, BigQueryWriter)

    def home_database(self, url: Url) -> str:
        return unquote(url.host)

    def fingerprint(self, url: Url, root: Path) -> Fingerprint | None:
        project = self.home_database(url)
        return self.fingerprint_of(project) if project else None

    def fingerprint_of(self, project: str) -> Fingerprint:
        """No two projects have one id, and a query in one can read all others."""
        return Fingerprint((f"bigquery {project.lower()}",), project, account="bigquery")

    def as_text(self, value: exp.Expr) -> exp.Expr:
        return call("TO_JSON_STRING", value.copy())

    def instant_in_zone(self, wall_time: exp.Expr, zone: str) -> exp.Expr:
        from sqlglot import exp

        return exp.Anonymous(this="TIMESTAMP", expressions=[wall_time.copy(), exp.Literal.string(zone)])

    def distinct_key(self, columns: list[exp.Expr], complete: exp.Expr) -> list[exp.Expr]:
        from sqlglot import exp

        return [exp.case().when(complete, self.as_text(exp.Struct(expressions=columns)))]

    def grants(self) -> Grants:
        from dw_core.warehouse.engines.bigquery.grants import BigQueryGrants

        return BigQueryGrants()

    def canonical(self) -> Canonical:
        from dw_core.warehouse.engines.bigquery.canonical import BigQueryCanonical

        return BigQueryCanonical()

    def row_hash(self, columns: list[exp.Expr]) -> exp.Expr:
        from sqlglot import exp

        return call("FARM_FINGERPRINT", self.as_text(exp.Struct(expressions=columns)))

    def openlineage_namespace(self, url: Url) -> str | None:
        return "bigquery"

    def url_from_dbt(self, target: DbtTarget) -> str:
        project = target.get("project", "database")
        method = target.value("method")
        if not project or method == "external-oauth-wif":
            raise ConfigError("This BigQuery profile names no project, or signs in by external-oauth-wif.")
        options = {
            "location": target.get("location"),
            "maximum_bytes_billed": target.get("maximum_bytes_billed"),
            "billing_project": target.get("execution_project"),
            "quota_project": target.get("quota_project"),
            "api_endpoint": target.get("api_endpoint"),
            "impersonate_service_account": target.get("impersonate_service_account"),
        }
        if method == "oauth-secrets":
            options |= {key: target.get(key) for key in ("client_id", "token_uri")}
            for key in ("token", "refresh_token", "client_secret"):
                options[key] = target.secret(key.upper(), key)
        elif target.has("keyfile_json") and method not in ("oauth", "service-account"):
            options["credentials_base64"] = "${DW_WAREHOUSE_KEY_BASE64}"
        elif method != "oauth":
            options["credentials_path"] = target.path("keyfile")
        place = "/".join(map(target.encode, (project, target.get("dataset", "schema"))))
        return f"bigquery://{place}{target.query(options)}"


ENGINE = BigQuery()
