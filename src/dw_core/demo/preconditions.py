"""What a demo refuses before it has started anything. Cheap to import."""

from __future__ import annotations

import sys
from importlib.util import find_spec

from dw_core.errors import DwError

_MODULES = {
    "airflow": ("airflow",),
    "dagster": ("dagster", "dagster_dbt"),
    "demo": ("dbt.cli", "dbt.adapters.duckdb", "duckdb", "psutil"),
}


def require_extras(orchestrator: str) -> None:
    if missing := [extra for extra in (orchestrator, "demo") if not all(map(_installed, _MODULES[extra]))]:
        raise DwError(
            f"The demo needs the {' and '.join(missing)} extra{'s' * (len(missing) > 1)}. "
            f'In a checkout, run: pip install ".[{orchestrator},demo]"'
        )


def require_terminal() -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise DwError("The demo asks for an approval, and there is no terminal to ask in. Add --yes or --ui.")


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # its parent package is missing too
        return False
