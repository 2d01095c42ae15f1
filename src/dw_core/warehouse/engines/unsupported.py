"""Warehouses that could be taken for one of the engines, and are not."""

from dw_core.errors import ConfigError


def redshift_refused() -> ConfigError:
    """Redshift speaks Postgres's protocol, but lacks its catalogue and enforces no unique key."""
    return ConfigError(
        "The warehouse is Amazon Redshift, which dw-gate does not support: it only looks like Postgres. "
        "Leave `warehouse` unset, and hold tables on dbt's own tests with `dw import-dbt`, or on values "
        "given to `dw record`."
    )
