"""A working copy of one of the examples, and what can be done to it without Airflow."""

from __future__ import annotations

import runpy
import threading
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import yaml

from dw_core import DwError, Incident, Project, Report, check
from dw_core.extension.demo import apply_diffs, compiled_models, copy_example, find_example, run_dbt
from dw_core.extension.demo import midnight as midnight


def examples_folder() -> Path:
    return find_example(Path(__file__), "example_dags")


@dataclass(frozen=True)
class Story:
    """An example's `story.yml`: the names and words that the demo needs."""

    title: str
    min_airflow: int
    table: str
    consumer: str
    approver: str
    load_dag: str
    build_dag: str
    delivery_dag: str
    repair_dag: str
    delivered_file: str
    fault: str
    fix: str
    figure: str
    figure_sql: str
    fill_in: str | None = None
    """The business value that the plan's diff leaves to its owner."""

    @classmethod
    def read(cls, folder: Path) -> Story:
        return cls(**yaml.safe_load((folder / "story.yml").read_text()))


def stories() -> dict[str, Story]:
    """Read each example's story, by the name of its folder."""
    return {
        path.parent.name: Story.read(path.parent) for path in sorted(examples_folder().glob("*/story.yml"))
    }


class Example:
    """A folder with DAGs, `dw.yml`, a dbt project in `dbt/` and a data generator in `generate.py`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = folder / "dw.yml"
        self.dbt_project = folder / "dbt"
        self.database = folder / "warehouse.duckdb"
        self.story = Story.read(folder)
        self._generator = runpy.run_path(str(folder / "generate.py"))
        self.fault_day: date = self._generator["FAULT_DAY"]
        self.healthy_days: list[date] = self._generator["HEALTHY_DAYS"]

    @classmethod
    def copy(cls, name: str, parent: Path) -> Example:
        return cls(copy_example(examples_folder() / name, parent))

    def load(self, day: date, fault: bool = False) -> None:
        self._generator["load"](self.database, day, fault)

    def fix(self) -> None:
        """Make the edit that the project's owner would make by hand."""
        self._generator["fix"](self.dbt_project)

    def apply_diffs(self, incident: Incident) -> list[str]:
        return apply_diffs(self.dbt_project, incident, self.story.fill_in)

    def dbt(self, *arguments: str) -> str:
        return run_dbt(self.dbt_project, *arguments)

    def refresh_tables(self) -> None:
        """Build the table models again from the SQL that the last `dbt build` compiled.

        This takes milliseconds where dbt takes seconds to start, which matters for a month of history.
        """
        import duckdb

        with duckdb.connect(self.database) as warehouse:
            for relation, sql in compiled_models(self.dbt_project, "table"):
                warehouse.execute(f"create or replace table {relation} as {sql}")

    def measure_history(self, project: Project, stopping: threading.Event | None = None) -> list[Report]:
        """Load, build and check each healthy day."""
        self.load(self.healthy_days[0])
        self.dbt("build")
        reports = []
        for day in self.healthy_days:
            if stopping and stopping.is_set():
                break
            self.load(day)
            self.refresh_tables()
            report = check(project, self.story.table, at=midnight(day))
            reports.append(report)
            if report.outcome in ("fail", "error"):
                raise DwError(f"The example's healthy day {day} did not pass. {report.summary}")
        return reports

    def figure(self) -> str:
        """The number that the story's consumer would show now."""
        import duckdb

        with duckdb.connect(self.database, read_only=True) as warehouse:
            ((value,),) = warehouse.execute(self.story.figure_sql).fetchall()
        return value if isinstance(value, str) else f"{value:,}"
