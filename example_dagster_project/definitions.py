"""The revenue pipeline. Run it from this folder: dagster dev -f definitions.py"""

import csv
import os
import runpy
from pathlib import Path

import dagster as dg
from dagster_dbt import DbtCliResource, DbtProject, dbt_assets

from dw_dagster import DwResource, build_dw_definitions

HERE = Path(__file__).resolve().parent
connect = runpy.run_path(str(HERE / "generate.py"))["connect"]

project = DbtProject(HERE / "dbt")
project.prepare_if_dev()


@dbt_assets(manifest=project.manifest_path, project=project)
def revenue_models(context: dg.AssetExecutionContext, dbt: DbtCliResource, dw: DwResource):
    yield from dw.dbt(context, dbt, ["build"])


@dg.asset(deps=["mrr_by_month"], owners=["team:finance"], description="The figures for the board's pack.")
def board_report(context: dg.AssetExecutionContext, dw: DwResource) -> None:
    dw.gate(context)
    export("select month, mrr from analytics.mrr_by_month order by month", "board_report.csv")


@dg.asset(deps=["customers_by_country"], owners=["team:sales"], description="It reads no invoices.")
def territory_list(context: dg.AssetExecutionContext, dw: DwResource) -> None:
    dw.gate(context)
    export(
        "select country, customers from analytics.customers_by_country order by country", "territories.csv"
    )


def export(query: str, file: str) -> None:
    with connect(HERE, os.environ.get("REVENUE_WAREHOUSE")) as warehouse:
        rows = warehouse.execute(query).fetchall()
    with (HERE / file).open("w", newline="") as output:
        csv.writer(output).writerows(rows)


defs = build_dw_definitions(
    dg.Definitions(
        assets=[revenue_models, board_report, territory_list],
        jobs=[dg.define_asset_job("revenue_build")],
        resources={"dbt": DbtCliResource(project)},
        executor=dg.in_process_executor,  # A DuckDB file admits one writer, and no reader beside it.
    ),
    DwResource(config=str(HERE / "dw.yml")),
    checks=["fct_mrr"],
    sensor_interval_seconds=5,
)
