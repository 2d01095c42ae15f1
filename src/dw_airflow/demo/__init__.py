"""`dw demo`. Loaded for every `dw --help`, so nothing heavy is imported until it runs."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from dw_core import DwError

_NEEDED = {"airflow": ("airflow",), "demo": ("dbt.cli", "dbt.adapters.duckdb", "duckdb")}


def demo(
    yes: Annotated[bool, typer.Option("--yes", help="Approve the repair as the example's approver.")] = False,
) -> None:
    """Watch an incident go from detection to receipt, in a scratch Airflow with real dbt."""
    if missing := [extra for extra, modules in _NEEDED.items() if not all(map(_installed, modules))]:
        raise DwError(
            f"The demo needs the {' and '.join(missing)} extra{'s' * (len(missing) > 1)}. "
            'In a checkout, run `make demo`, or: pip install ".[airflow,demo]"'
        )
    if not (yes or (sys.stdin and sys.stdin.isatty())):
        raise DwError("The demo asks for an approval, and there is no terminal to ask in. Add --yes.")

    from dw_airflow.demo.play import play

    play("support_tickets", yes=yes)


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # its parent package is missing too
        return False
