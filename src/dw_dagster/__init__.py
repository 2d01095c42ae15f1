"""dw-gate for Dagster. These names are its whole public surface; each is imported on first use."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dw_dagster.checks import build_dw_checks
    from dw_dagster.component import DwComponent
    from dw_dagster.dbt.component import DwDbtProjectComponent
    from dw_dagster.definitions import build_dw_definitions
    from dw_dagster.holds import build_not_held_condition
    from dw_dagster.parity import build_dw_parity_job
    from dw_dagster.publishing.assets import build_dw_published_assets
    from dw_dagster.resource import DwResource

_MODULES = {
    "DwComponent": "component",
    "DwDbtProjectComponent": "dbt.component",
    "DwResource": "resource",
    "build_dw_checks": "checks",
    "build_dw_definitions": "definitions",
    "build_dw_parity_job": "parity",
    "build_dw_published_assets": "publishing.assets",
    "build_not_held_condition": "holds",
}

__all__ = [
    "DwComponent",
    "DwDbtProjectComponent",
    "DwResource",
    "build_dw_checks",
    "build_dw_definitions",
    "build_dw_parity_job",
    "build_dw_published_assets",
    "build_not_held_condition",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return getattr(import_module(f"dw_dagster.{_MODULES[name]}"), name)
        raise AttributeError(f"module 'dw_dagster' has no attribute {name!r}")

    def __dir__() -> list[str]:  # Dagster finds components by listing the module.
        return __all__
