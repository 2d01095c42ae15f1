"""Read the projects and the faults from their TOML files. README.md describes the keys."""

import hashlib
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from pathlib import Path
from typing import Any, Literal

import tomllib
from pydantic import BaseModel, ConfigDict

HERE = Path(__file__).parent
GOOD_DAYS = 8
FAULT_DAY = GOOD_DAYS
# Long after the rows of every project, so that no table is taken for one that has stopped growing.
STILL_FAULT_DATE = date(2026, 9, 17)

Regime = Literal["still", "growing"]


class BenchmarkError(Exception):
    """A definition is wrong, or dbt could not build what it describes."""


class Definition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Replace(Definition):
    """Replace the first match of a regular expression in a file, or with `count = 0` every match."""

    file: str
    find: str
    put: str
    count: int = 1


class Remove(Definition):
    """Delete a file or a folder."""

    remove: str


class Sql(Definition):
    """Change raw data: the file of the named seed, or else the sources in the warehouse."""

    sql: str
    seed: str | None = None


Step = Replace | Remove | Sql


class Repository(Definition):
    github: str
    commit: str
    folder: str = ""


class RawData(Definition):
    """The project's CSV files. They are seeds, unless `source_schema` says where to load them."""

    files: str
    source_schema: str | None = None
    table_name: str = "(.*)"
    after_load: list[str] = []


class Growth(Definition):
    """Which rows of each raw table have arrived by the date `$until`."""

    fault_date: date
    days_between_builds: int
    arrived: dict[str, str]


class Project(Definition):
    name: str
    repository: Repository
    packages: dict[str, Repository] = {}
    port: list[Step] = []
    raw: RawData
    growth: Growth | None = None
    marts: str
    checks: dict[str, dict[str, Any]]


class Fault(Definition):
    id: str
    half: str
    project: str
    regime: Regime
    what: str
    place: Literal["source", "seed", "model", "macro", "var"]
    origin: str | None = None
    steps: list[Step]
    innocent: list[Step] = []


@dataclass(frozen=True)
class Scenario:
    """A project in one regime. Its faults all start from the same good days."""

    project: Project
    regime: Regime

    @property
    def name(self) -> str:
        return f"{self.project.name}-{self.regime}"

    @property
    def growth(self) -> Growth | None:
        if self.regime == "still":
            return None
        return self.project.growth

    def date_of(self, day: int) -> date:
        days_left = FAULT_DAY - day
        if self.growth is None:
            return STILL_FAULT_DATE - timedelta(days=days_left)
        return self.growth.fault_date - timedelta(days=days_left * self.growth.days_between_builds)

    def build_time(self, day: int) -> datetime:
        return datetime.combine(self.date_of(day), time(6), timezone.utc)

    def fill_dates(self, sql: str, day: int) -> str:
        """Write out `$since` and `$until`, between which that day's new rows lie."""
        sql = sql.replace("$since", f"date '{self.date_of(day - 1)}'")
        return sql.replace("$until", f"date '{self.date_of(day)}'")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def read_projects() -> dict[str, Project]:
    projects = {}
    for path in sorted(HERE.glob("projects/*.toml")):
        projects[path.stem] = Project(name=path.stem, **tomllib.loads(path.read_text()))
    return projects


def read_faults(projects: dict[str, Project]) -> list[Fault]:
    """Read every file under faults/. The name of a file is the name of its half."""
    faults: dict[str, Fault] = {}
    for path in sorted(HERE.glob("faults/*.toml")):
        for entry in tomllib.loads(path.read_text())["fault"]:
            fault = Fault(half=path.stem, **entry)
            if fault.id in faults:
                raise BenchmarkError(f"{path.name}: the id {fault.id} is taken. Choose another.")
            _validate(fault, projects)
            faults[fault.id] = fault
    return list(faults.values())


def _validate(fault: Fault, projects: dict[str, Project]) -> None:
    if fault.project not in projects:
        raise BenchmarkError(f"{fault.id}: the project must be one of {', '.join(projects)}.")
    if fault.regime == "growing" and projects[fault.project].growth is None:
        raise BenchmarkError(f'{fault.id}: {fault.project} does not grow. Use the regime "still".')
    needs_origin = fault.place not in ("macro", "var")
    if needs_origin != (fault.origin is not None):
        raise BenchmarkError(f"{fault.id}: give an origin for a source, a seed or a model, and for no other.")
