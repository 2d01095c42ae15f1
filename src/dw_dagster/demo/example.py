"""A working copy of the example project, and what can be done to it without Dagster."""

from __future__ import annotations

import runpy
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import yaml

import dw_core as dw
from dw_core.extension.demo import compiled_models, copy_example, find_example, midnight, run_dbt

_NAME = "example_dagster_project"


@dataclass(frozen=True)
class Story:
    """The project's `story.yml`: the names and words that the demo needs."""

    title: str
    job: str
    consumer: str
    approver: str
    delivered_file: str
    fault: str
    figure: str
    figure_sql: str
    true_figure: str
    true_figure_sql: str


class Example:
    """The project in `folder`, on its DuckDB file or on the Postgres database at the URL `warehouse`."""

    def __init__(self, folder: Path, warehouse: str | None = None) -> None:
        self.folder = folder
        self.warehouse = warehouse
        self.config = folder / "dw.yml"
        self.dbt_project = folder / "dbt"
        self.env = {"REVENUE_WAREHOUSE": warehouse or ""}
        self.story = Story(**yaml.safe_load((folder / "story.yml").read_text()))
        self._generator = runpy.run_path(str(folder / "generate.py"))
        self.fault_day: date = self._generator["FAULT_DAY"]
        self.healthy_days: list[date] = self._generator["HEALTHY_DAYS"]

    @classmethod
    def copy(cls, parent: Path, warehouse: str | None = None) -> Example:
        return cls(copy_example(find_example(Path(__file__), _NAME), parent), warehouse)

    def project(self, **options: Any) -> dw.Project:
        return dw.Project.load(
            self.config, warehouse=self.warehouse or "duckdb:///warehouse.duckdb", **options
        )

    def connect(self) -> AbstractContextManager[Any]:
        """A connection that may write, and commits each statement."""
        connection: AbstractContextManager[Any] = self._generator["connect"](self.folder, self.warehouse)
        return connection

    def load(self, day: date, fault: bool = False) -> None:
        with self.connect() as warehouse:
            self._generator["load"](warehouse, day, fault)

    def dbt(self, *arguments: str) -> str:
        return run_dbt(self.dbt_project, *arguments, env=self.env)

    def measure_history(self, project: dw.Project, tables: tuple[str, ...] = ("fct_mrr",)) -> list[dw.Report]:
        """Load, build and check each healthy day.

        dbt builds the first. The others reuse the SQL that it compiled, which takes milliseconds.
        """
        self.load(self.healthy_days[0])
        self.dbt("build")
        models = compiled_models(self.dbt_project, "table", "incremental")
        refill = ";".join(f"truncate {relation}; insert into {relation} {sql}" for relation, sql in models)
        reports = []
        for day in self.healthy_days:
            self.load(day)
            with self.connect() as warehouse:
                warehouse.execute(refill)
            for table in tables:
                report = dw.check(project, table, at=midnight(day))
                reports.append(report)
                if report.outcome in ("fail", "error"):
                    raise dw.DwError(f"The example's healthy day {day} did not pass. {report.summary}")
        return reports

    def value(self, sql: str) -> Any:
        with self.connect() as warehouse:
            ((value,),) = warehouse.execute(sql).fetchall()
        return value
