"""The task that waits or fails while a table or a consumer is held."""

from __future__ import annotations

import time
from datetime import timedelta

from prefect import get_run_logger

import dw_core
from dw_prefect.flow_runs import ORCHESTRATOR, Caller, ConfigPath, run_of
from dw_prefect.fresh_task import fresh_task

_GIVEN_UP = "Nothing starts this run again. Retry it when the gate is clear, or give dw_gate a longer `wait`."


@fresh_task
def dw_gate(
    name: str,
    *,
    wait: timedelta = timedelta(0),
    poll: timedelta = timedelta(seconds=10),
    exclude: str | None = None,
    to_build: bool = False,
    checked_within: timedelta | None = None,
    window: dw_core.Window | None = None,
    last_good: bool | timedelta = False,
    config: ConfigPath = None,
) -> dw_core.Clearance:
    """Return only once nothing holds a table or a consumer, or anything upstream of it.

    Args:
        name: A table or a consumer. A dbt selector or a pattern is clear only if all of its tables are.
        wait: How long to wait for that, and through an outage. The default is to fail at once.
        poll: The time between looks at the store.
        exclude: A name, a selector or a pattern, for tables to leave out.
        to_build: Ask only about the table's inputs. For a gate before the table's own build.
        checked_within: Also ask for a check this recent, of the table or of those that the consumer reads.
        window: The period that the run reads. A fault in other windows lets it pass.
        last_good: Go on with what was last published while a newer build is kept back. A timedelta is
            the oldest data to go on with.
        config: The path of dw.yml. The default is DW_CONFIG, else ./dw.yml.

    Raises:
        DwError: It is still held, that cannot be told, or waiting would block a rebuild.
    """
    if not (isinstance(wait, timedelta) and isinstance(poll, timedelta) and poll > timedelta(0)):
        raise dw_core.DwError(
            f"wait is {wait!r} and poll is {poll!r}. Give each as a timedelta, such as timedelta(minutes=5)."
        )
    deadline = time.monotonic() + wait.total_seconds()
    logged = None
    while True:
        problem: dw_core.DwError
        try:
            with dw_core.Project.load(config) as project:
                caller = Caller(project)
                clearance = dw_core.gate(
                    project,
                    name,
                    exclude=exclude,
                    run_id=caller.run_id,
                    to_build=to_build,
                    checked_within=checked_within,
                    window=window,
                    last_good=last_good,
                )
                if clearance.status == "clear":
                    get_run_logger().info("%s", clearance.message)
                    return clearance
                why = dw_core.explain_holds(project, clearance.holds)
                lines = [*clearance.message.splitlines(), *why.splitlines()]
                if reason := _obstruction(caller, clearance):
                    caller.give_way(reason)
                    raise dw_core.Refused(*lines, reason)
                problem = dw_core.Refused(*lines)
        except dw_core.Unreachable as error:
            problem = error
        left = deadline - time.monotonic()
        if left <= 0:
            raise type(problem)(*problem.args, _GIVEN_UP) from problem.__cause__
        if str(problem) != logged:
            logged = str(problem)
            get_run_logger().info("Waiting. %s", logged)
        time.sleep(min(poll.total_seconds(), left))


def _obstruction(caller: Caller, clearance: dw_core.Clearance) -> str | None:
    """Say how waiting in this run would keep a rebuild from starting or ending, if it would."""
    deployments = {run.deployment_id for run in caller.runs if run.deployment_id}
    if not deployments:
        return None
    incidents = {incident.id: incident for incident in dw_core.list_incidents(caller.project)}
    if own := caller.rebuild:
        its_incident = incidents.get(own.incident)
        held = [node.id for node in its_incident.impact if node.held] if its_incident else []
        for hold in clearance.holds:
            if hold.incident in incidents and incidents[hold.incident].plan.target == own.target:
                return f"{hold.incident} ends only after a run of {own.target.name}, so this one cannot wait."
            if hold.awaits_publication and hold.table in (*own.tables, *held):
                return f"{hold.table} is published once {own.incident} ends, so its rebuild cannot wait."
    for incident in incidents.values():
        rebuild = incident.active_rebuild
        if rebuild and rebuild.target.orchestrator == ORCHESTRATOR and not rebuild.finished_at:
            run = run_of(rebuild)
            if run and run.deployment_id in deployments and run.state_name == "AwaitingConcurrencySlot":
                return f"This run makes way for the rebuild {rebuild.run_id}, which waits for its slot."
    return None
