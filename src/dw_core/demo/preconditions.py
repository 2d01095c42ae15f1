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
    """Raise DwError, naming what to install, unless the orchestrator and the demo's own extra are there."""
    missing = [extra for extra in (orchestrator, "demo") if not _has_extra(extra)]
    if not missing:
        return
    noun = "extras" if len(missing) > 1 else "extra"
    raise DwError(
        f"The demo needs the {' and '.join(missing)} {noun}. "
        f'In a checkout, run: pip install ".[{orchestrator},demo]"'
    )


def require_terminal() -> None:
    """Raise DwError unless there is a terminal in which to ask for the approval."""
    if not (sys.stdin and sys.stdin.isatty()):
        raise DwError("The demo asks for an approval, and there is no terminal to ask in. Add --yes or --ui.")


def _has_extra(extra: str) -> bool:
    return all(_installed(module) for module in _MODULES[extra])


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # its parent package is missing too
        return False
