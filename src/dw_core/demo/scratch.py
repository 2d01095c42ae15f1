"""A scratch copy of an example, and running dbt in it."""

from __future__ import annotations

import graphlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from datetime import date, datetime, time, timezone
from pathlib import Path

from dw_core.errors import DwError

# Inherited settings could point the scratch orchestrator, dbt or dw at somebody's real database.
_NOT_INHERITED = ("AIRFLOW", "_AIRFLOW", "DAGSTER_", "DBT_", "DW_")
_BUILD_OUTPUT = shutil.ignore_patterns("target", "logs", ".dw", "*.duckdb*", "__pycache__")


def find_example(module: Path, name: str) -> Path:
    """Find an example's folder: beside a demo's module in the wheel, else at the top of the checkout."""
    package = module.resolve().parent
    if (package / name).is_dir():
        return package / name
    return package.parents[2] / name


def copy_example(example: Path, parent: Path) -> Path:
    """Copy an example into `parent`, without what earlier runs left in it."""
    return shutil.copytree(example, parent / example.name, ignore=_BUILD_OUTPUT)


def compiled_models(dbt_project: Path, *materialized: str) -> list[tuple[str, str]]:
    """Return the relation and SQL of each such model in the last `dbt build`, parents first."""
    nodes = json.loads((dbt_project / "target" / "manifest.json").read_text())["nodes"]
    parents = {name: node["depends_on"].get("nodes", []) for name, node in nodes.items()}
    models = []
    for name in graphlib.TopologicalSorter(parents).static_order():
        node = nodes.get(name)  # A source is a parent, and no node.
        if node and node["config"]["materialized"] in materialized:
            models.append((node["relation_name"], node["compiled_code"]))
    return models


def midnight(day: date) -> datetime:
    """The logical time of a day's run."""
    return datetime.combine(day, time(), timezone.utc)


def isolated_environment(python: Path) -> dict[str, str]:
    """This process's environment, with `python`'s scripts first on the path and nothing calling home."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    return inherited | {
        "PATH": os.pathsep.join([str(python.parent), os.environ.get("PATH", os.defpath)]),
        # An Airflow task's input is a socket, on which a top-level bash reads ~/.bashrc and loses that path.
        "SHLVL": "2",
        "NO_PROXY": "*",
        "no_proxy": "*",
        "DO_NOT_TRACK": "1",
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "SCARF_ANALYTICS": "false",
        "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
    }


def run_dbt(dbt_project: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    """Run dbt in its own process, since in ours it would keep the DuckDB file locked."""
    done = subprocess.run(
        [sys.executable, "-c", "from dbt.cli.main import cli; cli()", "--no-use-colors", *arguments],
        cwd=dbt_project,
        env={**isolated_environment(Path(sys.executable)), **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        output = done.stdout + done.stderr
        raise DwError(f"dbt {' '.join(arguments)} failed in {dbt_project}:", *output.splitlines())
    return done.stdout
