"""The whole of `dw.yml`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from dw_core.config.alerts import Alerts, Contact
from dw_core.config.domains import Domain
from dw_core.config.github import GitHub
from dw_core.config.lineage import Asset, Consumer, Dbt, DiagnosisSettings
from dw_core.config.tables import TableSettings
from dw_core.config.values import Names, Section, Text, Zone


class Config(Section):
    store: Text = Field("sqlite:///.dw/store.db", repr=False)
    warehouse: Text | None = Field(None, repr=False)
    receipts: Path = Path(".dw/receipts")
    dbt: Dbt | None = None
    holidays: Text | None = None
    timezone: Zone = "UTC"
    domains: dict[Text, Domain] = {}
    groups: dict[Text, Names] = {}
    people: dict[Text, Contact] = {}
    services: Names = ()
    """Names of service accounts, which never decide."""
    tables: dict[Text, TableSettings] = {}
    consumers: dict[Text, Consumer] = {}
    lineage: dict[Text, Asset] = {}
    diagnosis: DiagnosisSettings = Field(default_factory=DiagnosisSettings)
    alerts: Alerts = Field(default_factory=Alerts)
    github: GitHub | None = None
    airflow: dict[str, Any] = {}
    """Read and validated by the Airflow provider."""

    @field_validator("holidays")
    @classmethod
    def _upper_case(cls, country: str | None) -> str | None:
        return country and country.upper()
