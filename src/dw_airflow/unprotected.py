"""``dw unprotected``. Loaded for every ``dw --help``, so Airflow is imported only when it runs."""

from __future__ import annotations

import contextlib
import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dw_core import DwError

if TYPE_CHECKING:
    from dw_airflow.coverage import Coverage


def unprotected(
    dags: Annotated[
        list[Path] | None,
        typer.Option("--dags", help="A folder of DAGs. Default: Airflow's. May be repeated."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option("--config", help="Default: the dw.yml that Airflow uses.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the held consumers that no Airflow gate protects. Exits with 1 if there are any."""
    if find_spec("airflow") is None:
        raise DwError("This reads Airflow's DAGs. Run it where Airflow is installed and configured.")
    # Airflow, and any DAG file, may print.
    with contextlib.redirect_stdout(sys.stderr):
        from dw_airflow.coverage import survey
        from dw_airflow.hook import DwHook

        with DwHook(config and config.absolute()).project() as project:
            coverage = survey(project, dags)
    if as_json:
        _print_json(coverage)
    else:
        _print_text(coverage)
    raise typer.Exit(1 if coverage.exposed else 0)


def _print_json(coverage: Coverage) -> None:
    exposed = [{"id": name, "incidents": incidents} for name, incidents in coverage.exposed.items()]
    report = {"unprotected": exposed, "protected": coverage.protected, "warnings": coverage.warnings}
    print(json.dumps({**report, "imported": list(coverage.imported)}))


def _print_text(coverage: Coverage) -> None:
    for name, incidents in coverage.exposed.items():
        print(f"{name} is held by {', '.join(incidents)}, and no gate protects it.")
    if coverage.exposed:
        print("Add a DwGateSensor with that name to its DAG, or an entry to airflow.gates in dw.yml.")
    elif coverage.imported:
        print("Every held consumer of dw.yml and dbt has a gate.")
    elif coverage.protected:
        print("Every held consumer has a gate.")
    else:
        print("No consumer is held.")
    if coverage.imported:
        print(f"Held imported consumers with no gate: {len(coverage.imported):,}. --json lists them.")
    for warning in coverage.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
