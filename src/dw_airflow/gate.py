"""The task that waits while a table or a consumer is held."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import dw_core
from dw_airflow.compat import AirflowFailException, Context, PokeReturnValue
from dw_airflow.compat.runs import run_state, running_runs
from dw_airflow.links import incidents_behind, link_to, why_waiting
from dw_airflow.polling import Answer
from dw_airflow.repair.backfill import Backfill
from dw_airflow.run_conf import rebuilt_incident, run_id_for_holds, window_read
from dw_airflow.waiting import WAIT, StoreSensor, StoreTrigger
from dw_core import extension

GAVE_WAY = "gave_way"
"""The kind of remark that says that a gate, and not a fault, ended a rebuild's run."""


class DwGateSensor(StoreSensor):
    """Waits while ``name``, or anything upstream of it, is held, and while that cannot be told.

    It never skips. It fails on an unknown name, at its ``timeout``, and where waiting would block a rebuild.

    :param name: A table or a consumer. With a dbt selector or a pattern, it waits for each of the tables.
    :param exclude: The same, for tables to leave out.
    :param checked_within: Also wait for a check this recent of the table, or of those the consumer reads.
    :param to_build: Wait only for what holds the table's inputs. For a gate before the table's own build.
    :param window: The run reads only its data interval, so a fault in other windows lets it pass.
        A run with no interval, or an empty one, waits for all windows.
    :param last_good: Go on with what was last published while a newer build is kept back.
        A timedelta is the oldest data to go on with. The log and the XCom have its age.
    :param deferrable: Wait in the triggerer (the default), or else in reschedule mode.
    :param poke_interval: The time between looks at the store. The default is ``[dw] poll_interval``.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    """

    template_fields: Sequence[str] = ("name", "exclude", *StoreSensor.template_fields)
    _holds: Sequence[list[str | None]] = ()
    """The table and the incident of each hold at the last look."""

    def __init__(
        self,
        *,
        name: str,
        exclude: str | None = None,
        checked_within: timedelta | None = None,
        to_build: bool = False,
        window: bool = False,
        last_good: bool | timedelta = False,
        **kwargs: Any,
    ) -> None:
        if checked_within is not None and not isinstance(checked_within, timedelta):
            raise dw_core.DwError(
                f"checked_within is {checked_within!r}. Give it as, say, timedelta(hours=6)."
            )
        require_reader(window, last_good)
        super().__init__(**kwargs)
        self.name = name
        self.exclude = exclude
        self.checked_within = checked_within
        self.to_build = to_build
        self.window = window
        self.last_good = last_good

    def look(self, project: dw_core.Project, context: Context) -> PokeReturnValue:
        """Pass if the gate is clear, fail if waiting would block a rebuild, and otherwise wait."""
        gate = self.trigger(context, hook=self.hook.arguments, interval=self.poke_interval)
        clearance = dw_core.gate(project, **vars(gate.question))
        self.log.info("%s", why_waiting(project, clearance))
        if clearance.status == "clear":
            result: dict[str, Any] = {"name": clearance.name, "status": clearance.status}
            if self.last_good is not False:
                result["stale"] = [table.to_json() for table in clearance.stale]
            return PokeReturnValue(True, result)
        if incidents := incidents_behind(clearance):
            link_to(context, incidents[0])
        if reason := gate.obstruction(Rebuilds(project), clearance):
            run_id = context["dag_run"].run_id
            if incident := rebuilt_incident(context["dag_run"]):
                text = f"The gate {self.task_id} stopped the rebuild {run_id}. {reason}"
                dw_core.add_remark(project, incident, GAVE_WAY, text, run_id=run_id)
            raise AirflowFailException(
                f"{clearance.message}\n{reason} Clear this task once the hold has ended."
            )
        self._holds = [[hold.table, hold.incident] for hold in clearance.holds]
        return WAIT

    def trigger(self, context: Context, **common: Any) -> GateTrigger:
        if self.to_build:
            common["to_build"] = True
        if self.exclude:
            common["exclude"] = self.exclude
        if self.window and (window := window_read(context["dag_run"])):
            common["window"] = [window.start.isoformat(), window.end.isoformat()]
        if isinstance(self.last_good, timedelta):
            common["max_age"] = self.last_good.total_seconds()
        elif self.last_good:
            common["last_good"] = True
        if self._holds:
            common["holds"] = self._holds
        return GateTrigger(
            name=self.name,
            checked_within=None if self.checked_within is None else self.checked_within.total_seconds(),
            dag_id=self.dag_id,
            run_id=context["dag_run"].run_id,
            max_active_runs=self.dag.max_active_runs,
            **common,
        )


def require_reader(window: object, last_good: object) -> None:
    """Refuse a mistake in what a gate or a guard says of its reader, as the DAG is parsed."""
    if not isinstance(window, bool):
        raise dw_core.DwError(f"window is {window!r}. Pass True if the run reads only its data interval.")
    if not isinstance(last_good, bool | timedelta):
        raise dw_core.DwError(f"last_good is {last_good!r}. Pass True or, say, timedelta(hours=26).")


class GateTrigger(StoreTrigger):
    """Fires when the gate is clear, or when waiting on would block a rebuild."""

    @classmethod
    def poll(cls, project: dw_core.Project, triggers: Sequence[GateTrigger]) -> list[Answer]:
        """Answer all of a project's gates from one reading of the store."""
        clearances = extension.gate_all(project, [trigger.question for trigger in triggers])
        return cls._answers(project, triggers, clearances)

    @classmethod
    def poll_store_alone(cls, store: dw_core.Project, triggers: Sequence[GateTrigger]) -> list[Answer]:
        """Without the lineage, wait for the end of the holds that each task saw."""
        in_force = {(hold.table, hold.incident): hold for hold in dw_core.list_holds(store)}
        clearances = []
        for trigger in triggers:
            seen = list(map(tuple, trigger.about.get("holds", ())))
            # The store alone knows a table of another warehouse without its prefix.
            seen += [(table.partition(":")[2], incident) for table, incident in seen if ":" in table]
            remaining = tuple(in_force[hold] for hold in seen if hold in in_force)
            clearances.append(dw_core.Clearance(trigger.about["name"], remaining))
        return cls._answers(store, triggers, clearances)

    @staticmethod
    def _answers(
        project: dw_core.Project,
        triggers: Sequence[GateTrigger],
        clearances: Sequence[dw_core.Clearance | dw_core.DwError],
    ) -> list[Answer]:
        rebuilds = Rebuilds(project)
        answers: list[Answer] = []
        for trigger, clearance in zip(triggers, clearances, strict=True):
            if isinstance(clearance, Exception):
                answers.append(clearance)
            elif clearance.status == "clear":
                answers.append(True)
            else:
                answers.append(trigger._blocks_a_rebuild(rebuilds, clearance))
        return answers

    def changed(self, project: dw_core.Project) -> bool:
        (answer,) = self.poll(project, [self])
        if isinstance(answer, Exception):
            raise answer
        return bool(answer)

    @property
    def question(self) -> extension.GateQuestion:
        """What the gate asks the core."""
        seconds = self.about["checked_within"]
        window, last_good = None, self.about.get("last_good", False)
        if "window" in self.about:
            window = dw_core.Window(*map(datetime.fromisoformat, self.about["window"]))
        if "max_age" in self.about:
            last_good = timedelta(seconds=self.about["max_age"])
        return extension.GateQuestion(
            self.about["name"],
            exclude=self.about.get("exclude"),
            run_id=run_id_for_holds(self.about["run_id"]),
            to_build=self.about.get("to_build", False),
            checked_within=None if seconds is None else timedelta(seconds=seconds),
            window=window,
            last_good=last_good,
        )

    def obstruction(self, rebuilds: Rebuilds, clearance: dw_core.Clearance) -> str | None:
        """Say why waiting in this run would keep a rebuild from ever starting or ending, if it would."""
        about = self.about
        return rebuilds.obstruction(about["dag_id"], about["run_id"], about["max_active_runs"], clearance)

    def _blocks_a_rebuild(self, rebuilds: Rebuilds, clearance: dw_core.Clearance) -> bool | Exception:
        try:
            return self.obstruction(rebuilds, clearance) is not None
        except (
            Exception
        ) as error:  # Airflow's failure to answer about one DAG is not that of the other gates.
            return error


class Rebuilds:
    """The rebuilds that waiting gates could block, at one look. Airflow is asked once about each DAG."""

    def __init__(self, project: dw_core.Project) -> None:
        self._project = project
        self._incidents: dict[str, list[dw_core.Incident]] = defaultdict(list)
        for incident in dw_core.list_incidents(project):
            target = incident.plan.target
            if target and target.orchestrator == "airflow":
                self._incidents[target.name].append(incident)
        self._queued = cache(self._first_queued)
        self._running = cache(running_runs)

    def obstruction(
        self, dag_id: str, run_id: str, max_active_runs: int, clearance: dw_core.Clearance
    ) -> str | None:
        """Say how a run of this DAG would block a rebuild by waiting for these holds, if it would."""
        if own := self._rebuilt_by(dag_id, run_id):
            holding = incidents_behind(clearance)
            for incident in self._incidents[dag_id]:
                if incident.id in holding:
                    return (
                        f"{incident.id} ends only after a run of this DAG, "
                        "so this rebuild cannot wait for it."
                    )
            held = {node.id for node in own.impact if node.held}.union(own.tables)
            for hold in clearance.holds:
                if hold.awaits_publication and hold.table in held:
                    return (
                        f"{hold.table} is published once {own.id} ends, so its rebuild cannot wait for that."
                    )
        queued = self._queued(dag_id)
        if queued and self._running(dag_id) >= max_active_runs:
            return f"This run makes way for the rebuild {queued}, which max_active_runs keeps from starting."
        return None

    def _rebuilt_by(self, dag_id: str, run_id: str) -> dw_core.Incident | None:
        for incident in self._incidents[dag_id]:
            if incident.active_rebuild and incident.active_rebuild.run_id == run_id_for_holds(run_id):
                return incident
        return None

    def _first_queued(self, dag_id: str) -> str | None:
        for incident in self._incidents[dag_id]:
            if incident.active_rebuild:
                run_id = Backfill(self._project, incident.active_rebuild).run_id
                if run_state(dag_id, run_id) == "queued":
                    return run_id
        return None
