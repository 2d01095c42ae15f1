"""What happens at each step of the demo. Every figure is read back from the run."""

from __future__ import annotations

import contextlib
import csv
import math
from collections.abc import Iterator
from decimal import Decimal

import dagster as dg

import dw_core as dw
from dw_core.extension.demo import Narrator, midnight
from dw_dagster import names
from dw_dagster.demo.example import Example
from dw_dagster.demo.local_dagster import LocalDagster
from dw_dagster.runs import RunLog


class Scenes:
    """The steps of one run of the demo."""

    def __init__(self, example: Example, project: dw.Project) -> None:
        self.example = example
        self.story = example.story
        self.project = project
        self.dagster = LocalDagster(
            example.folder.parent / "dagster", example.folder / "definitions.py", example.env
        )
        self.say = Narrator()

    @contextlib.contextmanager
    def prepared(self) -> Iterator[None]:
        """Measure the history, and keep Dagster running for the block."""
        self.say.title(self.story.title)
        self.say.exact(f"Working in {self.example.folder}\n")
        self.say.step("History", "Building and checking a healthy month. Its last day:")
        self.say.detail(self.example.measure_history(self.project)[-1].summary)
        self.say.step("Start", "Starting Dagster's daemon and web server on loopback.")
        try:
            self.dagster.start()
            yield
        finally:
            self.dagster.stop()

    def load_bad_data(self) -> dw.Incident:
        """Build the faulty day, and return the incident that opens."""
        story, day = self.story, self.example.fault_day
        self.example.load(day, fault=True)
        self.say.step("Load", f"{story.fault} The job {story.job} builds the day's data.")
        run = self.dagster.end_of(self.dagster.launch(story.job, tags={names.AT: midnight(day).isoformat()}))
        incidents = dw.list_incidents(self.project)
        if len(incidents) != 1:
            raise self._went_wrong(run, f"opened {len(incidents)} incidents")
        (incident,) = incidents
        self.say.step("Build", f"dbt warned, and built on. {self._figure()}")
        self.say.step("Check", f"dbt's test and dw-gate's checks opened one incident, {incident.id}.", "red")
        self.say.failures(incident)
        log = RunLog(self.dagster.instance, run.run_id)
        self.say.step("Hold", f"Held: {_listed(log.left_out())}.", "yellow")
        self.say.detail(f"Built: {_listed(log.materialized())}.")
        return incident

    def fix(self, incident: dw.Incident) -> None:
        """Run the plan's cleanup SQL, as the warehouse's owner would."""
        (cleanup,) = (step for step in incident.plan.steps if step.kind == "cleanup")
        with self.example.connect() as warehouse:
            warehouse.execute(cleanup.body)
        self.say.step("Fix", "The warehouse's owner runs the plan's cleanup SQL.")

    def invite(self) -> None:
        self.say.exact(f"\nDagster:   {self.dagster.url}")
        self.say.exact(f"Decide:    {self.dagster.url}/assets/{names.INCIDENTS.to_user_string()}?view=checks")
        self.say.exact(f"Follow the link there, type the name {self.story.approver}, and click Launch Run.")
        self.say.exact("Ctrl-C stops Dagster.\n")

    def decide(self, incident: dw.Incident, decision: str) -> None:
        """Launch the job that decides, as the story's approver."""
        config = {
            "incident": incident.id,
            "plan": incident.plan.digest,
            "decision": decision,
            "name": self.story.approver,
        }
        run_id = self.dagster.launch(names.DECIDE_JOB, config={"ops": {"decide": {"config": config}}})
        run = self.dagster.end_of(run_id)
        if not run.is_success:
            raise self._went_wrong(run, "failed")
        colour = "green" if decision == "approve" else "yellow"
        self.say.step(
            decision.title(),
            f"{self.story.approver} launched {names.DECIDE_JOB} to {decision} the plan.",
            colour,
        )

    def await_verdict(self, incident: dw.Incident) -> dw.Incident:
        """Wait until the approved rebuild has been verified, or has failed."""

        def settled() -> dw.Incident | None:
            now = dw.get_incident(self.project, incident.id)
            return now if now.closed or now.state is dw.State.OPEN else None

        return self.dagster.wait_for(settled, "the rebuild")

    def follow(self, incident: dw.Incident) -> None:
        """Report what is decided in the UI, for as long as it takes."""
        self.say.follow(
            self.project, incident, lambda closed: self.dagster.wait_for(closed, "a decision", math.inf)
        )

    def conclude(self, incident: dw.Incident) -> None:
        """Wait for the repair, and report the rebuild and the corrected figure."""
        incident = self.await_verdict(incident)
        if not incident.closed:
            detail = incident.rebuilds[-1].detail if incident.rebuilds else ""
            raise dw.DwError(f"The repair left {incident.id} open. {detail} See `dw show {incident.id}`.")
        if runs := self.dagster.runs(**{names.INCIDENT: incident.id}):
            times = "once" if len(runs) == 1 else f"{len(runs)} times"
            refreshed = ", ".join(incident.rebuilds[-1].full_refresh) or "nothing"
            self.say.step("Rebuild", f"{self.story.job} ran {times}, and fully refreshed {refreshed}.")
        self.say.step("Release", dw.standing(incident), "green")
        self.say.detail(self._figure())

    def catch_up(self) -> None:
        """Wait for the run that builds what was held, and report what it delivered."""
        (first, *_) = self.dagster.wait_for(
            lambda: self.dagster.runs(**{names.CATCHES_UP: "true"}), "the catch-up"
        )
        run = self.dagster.end_of(first.run_id)
        if not run.is_success:
            raise self._went_wrong(run, "failed")
        built = _listed(RunLog(self.dagster.instance, run.run_id).materialized())
        self.say.step(
            "Catch up",
            f"{built} caught up. {self.story.delivered_file} adds up to {self.delivered():,.0f}.",
            "green",
        )

    def still_held(self, incident: dw.Incident) -> None:
        self.say.detail(dw.standing(dw.get_incident(self.project, incident.id)))
        self.say.step(
            "Hold",
            f"{self.story.consumer} is still {dw.gate(self.project, self.story.consumer).status}.",
            "yellow",
        )

    def delivered(self) -> Decimal:
        with (self.example.folder / self.story.delivered_file).open() as file:
            return sum((Decimal(row[-1]) for row in csv.reader(file)), Decimal())

    def _figure(self) -> str:
        ours = self.example.value(self.story.figure_sql)
        true = self.example.value(self.story.true_figure_sql)
        return f"{self.story.figure} reads {ours:,.0f}, against {true:,.0f} {self.story.true_figure}."

    def _went_wrong(self, run: dg.DagsterRun, what: str) -> dw.DwError:
        steps = ", ".join(RunLog(self.dagster.instance, run.run_id).failed_steps()) or "none"
        logs = self.dagster.home / "logs"
        return dw.DwError(
            f"The demo's run of {run.job_name} {what} (failed steps: {steps}). The logs are in {logs}."
        )


def _listed(keys: set[dg.AssetKey]) -> str:
    return ", ".join(sorted(key.to_user_string() for key in keys))
