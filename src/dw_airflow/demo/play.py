"""The demo, step by step. The story's words are the example's; every figure is read back from the run."""

from __future__ import annotations

import contextlib
import signal
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import typer

import dw_core as dw
from dw_airflow.demo.example import Example, midnight
from dw_airflow.demo.local_airflow import LocalAirflow
from dw_airflow.demo.narrator import Narrator

_ENDED = ("success", "failed")


def play(name: str, *, yes: bool) -> None:
    folder = Path(tempfile.mkdtemp(prefix="dw-demo-")).resolve()
    example = Example.copy(name, folder)
    airflow = LocalAirflow(
        folder / "airflow",
        example.folder,
        users={example.story.approver: "admin"},
        env={"AIRFLOW__DW__POLL_INTERVAL": "1", "AIRFLOW__DW__CONFIG": str(example.config)},
    )
    with _signals_unwind(), dw.Project.load(example.config) as project:
        run = _Run(example, airflow, project)
        with run.prepared():
            incident = run.load_bad_data()
            delivery = run.start_delivery()
            run.explain(incident)
            if yes or typer.confirm(f"\nApprove this plan as {example.story.approver}?"):
                run.repair(incident)
                run.deliver(delivery)
            else:
                run.reject(incident, delivery)
        run.finish(incident)


@contextlib.contextmanager
def _signals_unwind() -> Iterator[None]:
    """Turn the first signal to stop into an exception, and let no second one cut the clean-up short."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def unwind(number: int, _frame: object) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    previous = {number: signal.signal(number, unwind) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class _Run:
    def __init__(self, example: Example, airflow: LocalAirflow, project: dw.Project) -> None:
        self.example = example
        self.story = example.story
        self.airflow = airflow
        self.project = project
        self.approver = dw.Person(self.story.approver)
        self.say = Narrator()

    @contextlib.contextmanager
    def prepared(self) -> Iterator[None]:
        """Airflow starts while the history is measured, since neither keeps two cores busy."""
        self.say.title(self.story.title)
        self.say.exact(f"Working in {self.example.folder}\n")
        self.say.step("Start", "Starting Airflow on loopback, and building a healthy month with dbt's SQL.")
        stopping = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            history = pool.submit(self.example.measure_history, self.project, stopping)
            try:
                with self.airflow:
                    reports = history.result()
                    self.say.step("History", f"{len(reports)} days built and checked. The last of them:")
                    self.say.detail(reports[-1].summary)
                    yield
            finally:
                stopping.set()

    def load_bad_data(self) -> dw.Incident:
        story, api = self.story, self.airflow.api
        self.say.step("Load", f"{story.fault} The {story.load_dag} DAG loads the day's data.")
        load = api.trigger(story.load_dag, {"fault": True}, midnight(self.example.fault_day))
        self._require_success(story.load_dag, load)
        (build,) = (run["dag_run_id"] for run in api.runs(story.build_dag))
        self._end_of(story.build_dag, build)
        incidents = dw.list_incidents(self.project)
        if not incidents:
            raise self._went_wrong(story.build_dag, build, "opened no incident")
        self.say.step("Build", f"{story.build_dag} ran dbt build, and all of dbt's tests passed.")
        self.say.detail(f"Yet {story.figure} now reads {self.example.figure()}.")
        (incident,) = incidents
        self.say.step("Check", f"The check after it failed, and opened {incident.id}.", "red")
        for failure in incident.failures:
            for result in failure.results:
                self.say.detail(dw.describe(result))
        return incident

    def start_delivery(self) -> str:
        dag, api = self.story.delivery_dag, self.airflow.api
        run = api.trigger(dag)
        self.airflow.wait_for(lambda: self._waits(run) or api.run_state(dag, run) in _ENDED, f"{dag}'s gate")
        if not self._waits(run):
            raise self._went_wrong(dag, run, "did not wait at its gate")
        self.say.step("Hold", f"{dag} has started, and waits at its gate without a worker slot.", "yellow")
        return run

    def explain(self, incident: dw.Incident) -> None:
        self.say.step(
            "Impact",
            ", ".join(f"{each.id} ({each.kind})" if each.consumer else each.id for each in incident.impact),
        )
        plan = incident.plan
        self.say.step(
            "Plan", f"Run {self.story.build_dag} once more, then repeat the checks ({plan.digest})."
        )

    def repair(self, incident: dw.Incident) -> None:
        story, api = self.story, self.airflow.api
        self.example.fix()
        self.say.step("Fix", story.fix)
        dw.decide(self.project, incident.id, "approve", self.approver, plan=incident.plan.digest)
        self.say.step(
            "Approve", f"{story.approver} approved. {story.repair_dag} queues the rebuild.", "green"
        )
        runs = self.airflow.wait_for(lambda: api.runs(story.repair_dag), f"{story.repair_dag} to start")
        self._require_success(story.repair_dag, runs[0]["dag_run_id"])
        rebuilds = [run["dag_run_id"] for run in api.runs(story.build_dag) if run["conf"].get("dw_incident")]
        times = "once" if len(rebuilds) == 1 else f"{len(rebuilds)} times"
        self.say.step("Rebuild", f"{story.build_dag} ran {times}, as {', '.join(rebuilds)}.")
        incident = dw.get_incident(self.project, incident.id)
        if incident.state is not dw.State.RESOLVED:
            raise self._went_wrong(
                story.repair_dag, runs[0]["dag_run_id"], f"left {incident.id} {incident.state}"
            )
        self.say.step("Verify", dw.standing(incident), "green")

    def deliver(self, run: str) -> None:
        story = self.story
        self._require_success(story.delivery_dag, run)
        self.say.step("Deliver", f"{story.delivery_dag} went on, and wrote {story.delivered_file}.", "green")
        self.say.detail(f"Now {story.figure} reads {self.example.figure()}.")

    def reject(self, incident: dw.Incident, delivery: str) -> None:
        dag = self.story.delivery_dag
        rejected = dw.decide(
            self.project, incident.id, "reject", self.approver, reason="Said no in the demo."
        )
        self.say.step("Reject", dw.standing(rejected), "yellow")
        if not self._waits(delivery):
            raise self._went_wrong(dag, delivery, "stopped waiting after a rejection")
        held = dw.gate(self.project, self.story.consumer).status
        self.say.step("Hold", f"{self.story.consumer} is still {held}, and {dag} still waits.", "yellow")

    def finish(self, incident: dw.Incident) -> None:
        self.say.exact(
            f"\nAirflow has stopped. For more: dw --config {self.example.config} show {incident.id}"
        )
        self.say.exact(f"Receipt: {dw.write_receipts(self.project, incident.id)['html']}")

    def _waits(self, delivery: str) -> bool:
        return "deferred" in self.airflow.api.task_states(self.story.delivery_dag, delivery).values()

    def _end_of(self, dag: str, run: str) -> str:
        self.airflow.wait_for(lambda: self.airflow.api.run_state(dag, run) in _ENDED, f"{dag} to end")
        return self.airflow.api.run_state(dag, run)

    def _require_success(self, dag: str, run: str) -> None:
        if self._end_of(dag, run) != "success":
            raise self._went_wrong(dag, run, "failed")

    def _went_wrong(self, dag: str, run: str, what: str) -> dw.DwError:
        tasks = ", ".join(
            f"{task}: {state}" for task, state in self.airflow.api.task_states(dag, run).items()
        )
        logs = self.airflow.home / "logs" / f"dag_id={dag}"
        return dw.DwError(f"The demo's {dag} DAG {what} ({tasks}). Its logs are in {logs}.")
