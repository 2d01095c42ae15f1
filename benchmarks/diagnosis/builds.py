"""Build a scenario's good days and its faults with real dbt, and keep each result for later runs."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import raw_data, working_copy
from .definitions import FAULT_DAY, HERE, BenchmarkError, Fault, Scenario, Step, digest

NO_TELEMETRY = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}


@dataclass(frozen=True)
class Builds:
    """Gives the folder of each saved build, and runs dbt first if there is none."""

    scenario: Scenario
    clones: Path
    work: Path

    @property
    def live(self) -> Path:
        """Where every build is made and checked, since dw-gate knows a warehouse by its path."""
        return self.work / self.scenario.name / "live"

    @property
    def cache(self) -> Path:
        definition = self.scenario.project.model_dump_json(exclude={"checks", "marts"})
        return self.work / self.scenario.name / f"cache-{digest(definition)}"

    def good_day(self, day: int) -> Path:
        if day == 0 or self.scenario.regime == "still":
            return self._first_day()
        return self._later_day(f"day-{day}", day, [])

    def control(self) -> Path:
        """The day of the faults, with no fault."""
        return self._later_day("control", FAULT_DAY, [])

    def faulty(self, fault: Fault) -> Path:
        steps = [*fault.innocent, *fault.steps]
        return self._later_day(f"{fault.id}-{digest(repr(steps))}", FAULT_DAY, steps)

    def _first_day(self) -> Path:
        saved = self.cache / "day-0"
        if saved.exists():
            return saved
        packages = {}
        for name, repository in self.scenario.project.packages.items():
            packages[name] = working_copy.export(repository, self.clones, self.work / "exports")
        working_copy.create(self.scenario, self._original(), packages, self.live)
        raw_data.deliver(self.scenario, 0, self._original(), self.live)
        working_copy.commit_all(self.live, self.scenario.build_time(0))
        self._run_dbt(["resource_type:seed"])
        working_copy.save(self.live, saved)
        return saved

    def _later_day(self, name: str, day: int, steps: list[Step]) -> Path:
        saved = self.cache / name
        if saved.exists():
            return saved
        working_copy.restore(self.good_day(day - 1), self.live)
        if self.scenario.regime == "growing":
            raw_data.deliver(self.scenario, day, self._original(), self.live)
        for step in steps:
            working_copy.apply(step, self.scenario, day, self.live)
        changed = working_copy.commit_each_file(self.live, self.scenario.build_time(day))
        self._run_dbt([f"path:{path}" for path in changed if path.suffix == ".csv"])
        working_copy.save(self.live, saved)
        return saved

    def _original(self) -> Path:
        return working_copy.export(self.scenario.project.repository, self.clones, self.work / "exports")

    def _run_dbt(self, seeds: list[str]) -> None:
        command = [sys.executable, str(HERE / "dbt_job.py"), *seeds]
        environment = os.environ | NO_TELEMETRY
        done = subprocess.run(command, cwd=self.live, env=environment, capture_output=True, text=True)
        if done.returncode != 0:
            raise BenchmarkError(f"dbt failed in {self.live}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
