"""The whole of `dw.yml`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from dw_core.config.alerts import Alerts, Contact
from dw_core.config.consumer_sources import ConsumerSources
from dw_core.config.domains import Domain
from dw_core.config.github import GitHub
from dw_core.config.lineage import Asset, Consumer, Dbt, DiagnosisSettings
from dw_core.config.migrations import Migrations
from dw_core.config.serve import Serve
from dw_core.config.signing import Signing
from dw_core.config.spend import SpendSettings
from dw_core.config.store import DEFAULT_TIMEOUT, DEFAULT_URL, StorePin, Timeout
from dw_core.config.tables import TableSettings, ValuesMode
from dw_core.config.values import Names, Section, Text, Zone
from dw_core.config.warehouses import WarehouseEntries


class Config(Section):
    """A dw-gate project's configuration."""

    store: Text = Field(default=DEFAULT_URL, repr=False)
    """Where holds and history are kept: a SQLite file, or Postgres once workers span machines."""
    store_pin: StorePin | None = None
    store_timeout: Timeout = DEFAULT_TIMEOUT
    """How long a read waits for one answer from the store. A write waits three times as long."""
    warehouse: Text | None = Field(default=None, repr=False)
    """A duckdb://, postgresql://, snowflake://, bigquery:// or databricks:// URL."""
    warehouse_name: Text | None = None
    """What the store calls this warehouse. Set it if a clone shares the store, or a warehouse has moved."""
    writer: Text | None = Field(default=None, repr=False)
    """A URL like `warehouse`, for a role that may change published tables and apply approved grants."""
    warehouses: WarehouseEntries = {}
    """Other warehouses and dbt projects. The name of each is the prefix of its tables, as in next:orders."""
    receipts: Path = Path(".dw/receipts")
    signing: Signing | None = None
    dbt: Dbt | None = None
    holidays: Text | None = None
    """A country code such as US, whose public holidays are expected to be unusual."""
    timezone: Zone = "UTC"
    """The zone of weekdays, holidays, and times that carry none."""
    domains: dict[Text, Domain] = {}
    groups: dict[Text, Names] = {}
    """Named lists of people, for `approvers` and `escalate_to`."""
    people: dict[Text, Contact] = {}
    services: Names = ()
    """Names of service accounts, which never decide."""
    values: ValuesMode = "fail"
    """The checks of values, for every table that does not say: `fail`, `warn` or `off`."""
    lightdash_metrics: ValuesMode = "warn"
    """The metrics that dbt's `meta` has for Lightdash, for every table that does not say."""
    tables: dict[Text, TableSettings] = {}
    """What to check beyond the defaults, by a table's name, a dbt selector or a pattern."""
    consumers: dict[Text, Consumer] = {}
    """Dashboards, models, jobs and agents that read tables, and that a gate can name."""
    import_consumers: ConsumerSources | None = None
    """The tools from which `dw import-consumers` reads more of them."""
    lineage: dict[Text, Asset] = {}
    migrations: Migrations = {}
    """Moves of tables to another warehouse, which `dw migrate` plans and proves."""
    spend: SpendSettings = Field(default_factory=SpendSettings)
    diagnosis: DiagnosisSettings = Field(default_factory=DiagnosisSettings)
    serve: Serve | None = None
    alerts: Alerts = Field(default_factory=Alerts, validate_default=True)
    github: GitHub | None = None
    airflow: dict[str, Any] = {}
    """Read and validated by the Airflow provider."""
    default_environment: Text | None = None
    """A name for the environment that the top level describes, such as prod."""
    environments: dict[Text, dict[str, Any] | None] = {}
    """The other environments, each with the settings in which it differs. DW_ENVIRONMENT chooses one."""

    @field_validator("alerts")
    @classmethod
    def _link_to_served_pages(cls, alerts: Alerts, info: ValidationInfo) -> Alerts:
        serve: Serve | None = info.data.get("serve")
        if alerts.link or serve is None or not serve.has_pages:
            return alerts
        return alerts.model_copy(update={"link": f"{serve.url}/incidents/{{incident}}"})

    @field_validator("holidays")
    @classmethod
    def _upper_case(cls, country: str | None) -> str | None:
        return country.upper() if country else country
