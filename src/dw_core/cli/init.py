"""`dw init`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from dw_core.cli.output import say, say_lines
from dw_core.workflows.operating.init import start

NEXT_STEPS = """
Next:
  dw doctor{config}
  dw check {table}{config}

In Airflow, with DW_CONFIG={file}:
  from dw_airflow import DwDbtOperator, DwGateSensor, build_repair_dag

  dbt_build >> DwDbtOperator(task_id="check", select={selector!r})
  DwGateSensor(task_id="gate", name={name!r}) >> deliver  # where a mart is read
  repair = build_repair_dag()  # once

In Prefect, with DW_CONFIG={file}:
  from dw_prefect import dbt_runs, dw_dbt, dw_gate, dw_repair

  with dw_dbt({selector!r}):
      for args in dbt_runs():
          subprocess.run(["dbt", "build", *args], check=True)
  dw_gate({name!r})  # where a mart is read
  dw_repair.to_deployment("watch", interval=60)  # serve this once

In Dagster:
  from dw_dagster import DwResource, build_dw_definitions

  yield from dw.dbt(context, dbt, ["build"])  # in @dbt_assets, which also takes `dw: DwResource`
  dw.gate(context)  # first in each Python asset that reads it
  defs = build_dw_definitions(defs, DwResource(config={file!r}), checks=[{name!r}])

dw-gate keeps its state in .dw/, beside the file. Add that to .gitignore."""


def init(
    context: typer.Context,
    project_dir: Annotated[Path | None, typer.Option(help="The folder of dbt_project.yml.")] = None,
    profiles_dir: Annotated[Path | None, typer.Option(help="The folder of profiles.yml.")] = None,
    target: Annotated[str | None, typer.Option(help="The dbt target. The default is dbt's own.")] = None,
    config: Annotated[Path | None, typer.Option(help="The file to write. The default is dw.yml.")] = None,
) -> None:
    """Write a short dw.yml from a dbt project and its profile. It starts at L1, which holds nothing."""
    file = config or context.obj or Path("dw.yml")
    started = start(file, project_dir, profiles_dir, target)
    say(
        f"Wrote {file} at L1. Marts covered: {len(started.tables)}. Consumers: {started.consumers}.",
        "green",
        bold=True,
    )
    if started.no_warehouse:
        say(started.no_warehouse, "yellow")
    if started.other_target:
        say(started.other_target, "yellow")
    if started.not_pinned:
        say(started.not_pinned, "yellow")
    if started.unset:
        say(f"No secret was copied. Set these in the environment: {', '.join(started.unset)}.", "yellow")
    name = started.tables[0] if started.tables else "your_table"
    option = "" if file == Path("dw.yml") else f" --config {shlex.quote(str(file))}"
    values = {"config": option, "table": shlex.quote(name), "name": name, "file": str(file.absolute())}
    say_lines(line.format(selector=started.selector, **values) for line in NEXT_STEPS.split("\n"))
