"""Snowflake's traits. `sign_in` reads the URL, and `session` talks to the service."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from dw_core.names import Case
from dw_core.warehouse.engines.base import Engine, call

if TYPE_CHECKING:
    from pathlib import Path

    from sqlglot import exp

    from dw_core.warehouse.base import Warehouse
    from dw_core.warehouse.engines.canonical import Canonical
    from dw_core.warehouse.engines.dbt_target import DbtTarget
    from dw_core.warehouse.grants import Grants
    from dw_core.warehouse.url import Url
    from dw_core.warehouse.writing.writer import Writer

_COPIED_FROM_DBT = (
    "warehouse",
    "role",
    "authenticator",
    "host",
    "port",
    "protocol",
    "proxy_host",
    "proxy_port",
    "oauth_client_id",
    "workload_identity_provider",
    "workload_identity_entra_resource",
)
_NEED_A_PERSON = ("externalbrowser", "oauth_authorization_code", "username_password_mfa")


class Snowflake(Engine):
    """Snowflake, through its Python connector."""

    name = "snowflake"
    title = "Snowflake"
    schemes = ("snowflake",)
    connection_classes = (("snowflake", "SnowflakeConnection"), ("snowflake.connector", "Connection"))
    connection_labels = ("Snowflake",)

    case = Case.UPPER
    extra_line_comments = ("//",)
    backslash_escapes = True
    acting_functions = (r"system\$.*",)
    billed = True
    dbt_mask_advice = (
        "Add the post-hook: alter {kind} {{{{ this }}}} modify column {column} set masking policy POLICY"
    )
    compares_every_type = True  # Just as well, since its text rounds times.

    def connect(self, url: Url, root: Path) -> Warehouse:
        from dw_core.warehouse.engines.snowflake.session import SnowflakeWarehouse, connect

        return connect(url, root, SnowflakeWarehouse)

    def adopt(self, connection: Any, url: Url) -> Warehouse:
        from dw_core.warehouse.engines.snowflake.session import SnowflakeWarehouse, adopt

        return adopt(connection, url, SnowflakeWarehouse)

    def open_writer(self, connection: Any, url: Url, root: Path) -> Writer:
        from dw_core.warehouse.engines.snowflake.session import adopt, connect
        from dw_core.warehouse.engines.snowflake.writer import SnowflakeWriter

        if connection is None:
            return connect(url, root, SnowflakeWriter)
        return adopt(connection, url, SnowflakeWriter)

    def sign_in_seconds(self, url: Url) -> float:
        seconds = url.number("login_timeout") if "login_timeout" in url.options else 0
        if url.options.get("authenticator", "").lower() in _NEED_A_PERSON:
            seconds += 120
        return seconds

    def instant_in_zone(self, wall_time: exp.Expr, zone: str) -> exp.Expr:
        """It goes by way of text with an offset, as a plain cast would take the session's zone."""
        from sqlglot import exp

        in_utc = exp.ConvertTimezone(
            source_tz=exp.Literal.string(zone),
            target_tz=exp.Literal.string("UTC"),
            timestamp=exp.cast(wall_time, "timestampntz"),
        )
        layout = exp.Literal.string("YYYY-MM-DD HH24:MI:SS")
        text = exp.Anonymous(this="TO_CHAR", expressions=[in_utc, layout])
        return exp.cast(exp.DPipe(this=text, expression=exp.Literal.string("+00:00")), "timestamptz")

    def is_not_json_null(self, value: exp.Expr, column_type: str) -> exp.Expr:
        return call("IS_NULL_VALUE", value).not_()

    def distinct_key(self, columns: list[exp.Expr], complete: exp.Expr) -> list[exp.Expr]:
        """Snowflake takes a list, and leaves out rows with a NULL itself."""
        return columns

    def grants(self) -> Grants:
        from dw_core.warehouse.engines.snowflake.grants import SnowflakeGrants

        return SnowflakeGrants()

    def canonical(self) -> Canonical:
        from dw_core.warehouse.engines.snowflake.canonical import SnowflakeCanonical

        return SnowflakeCanonical()

    def row_hash(self, columns: list[exp.Expr]) -> exp.Expr:
        return call("HASH", *columns)

    def openlineage_namespace(self, url: Url) -> str | None:
        """An account's locator gets the region and the cloud that OpenLineage assumes for it."""
        account = unquote(url.host).lower().removesuffix(".snowflakecomputing.com")
        name, *place = account.split(".")
        if "-" in name or "_" in name:  # The organization and the account, which need no region.
            return f"snowflake://{name}"
        place = place or url.options.get("region", "us-west-1").lower().split(".")
        if len(place) == 1:
            place.append("aws")
        return f"snowflake://{name}.{'.'.join(place)}"

    def url_from_dbt(self, target: DbtTarget) -> str:
        options = {key: target.get(key) for key in _COPIED_FROM_DBT}
        options |= {
            "private_key_file": target.path("private_key_path"),
            "private_key": target.secret("PRIVATE_KEY", "private_key"),
            "private_key_file_pwd": target.secret("KEY_PASSPHRASE", "private_key_passphrase"),
            "token": target.secret("TOKEN", "token"),
            "oauth_client_secret": target.secret("OAUTH_CLIENT_SECRET", "oauth_client_secret"),
        }
        if options["authenticator"]:  # As in dbt, so that a browser or a second factor is asked for once.
            options["cache_tokens"] = "true"
        account = target.get("account")
        if "${" not in account:
            account = account.replace("_", "-")
        place = "/".join(map(target.encode, (account, target.get("database"), target.get("schema"))))
        return f"snowflake://{target.sign_in()}@{place}{target.query(options)}"


ENGINE = Snowflake()
