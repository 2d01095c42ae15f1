"""The repair DAG when things go wrong, on a real scheduler."""

import pytest

from dw_core import State

pytestmark = pytest.mark.side_by_side


@pytest.mark.parametrize(
    ("name", "why"), [("paused", "is paused"), ("missing", "no such DAG"), ("typed", "full_refresh")]
)
def test_a_dag_that_cannot_run_is_reported_at_once(stack, name, why):
    incident = stack.data.open_incident(name)
    stack.data.decide(incident)

    reopened = stack.until(lambda: (i := stack.data.incident(incident)).state is State.OPEN and i, "a report")
    assert why in reopened.rebuilds[0].detail
    assert not reopened.rebuilds[0].launched
    stack.data.decide(incident, "release")


def test_at_l4_a_plan_that_only_rebuilds_runs_unasked(stack):
    stack.data.settings["domains"]["automatic"]["autonomy"] = "L4"
    stack.data.save()
    incident = stack.data.open_incident("automatic", ids=[])

    stack.until(lambda: stack.data.incident(incident).state is State.RESOLVED, "the repair")
    assert stack.data.incident(incident).decisions == ()
    assert [run["conf"]["approver"] for run in stack.api.runs("automatic_build")] == [""]


def test_a_cleared_task_attaches_to_its_rebuild_and_a_green_run_is_not_proof(stack):
    brake = stack.data.folder / "slow_build.wait"
    brake.touch()
    incident = stack.data.open_incident("slow")
    stack.data.decide(incident)
    repair = stack.repair_run(incident)
    stack.reach("dw_repair", repair, "rebuild", "deferred")
    (rebuild,) = stack.run_ids("slow_build")

    stack.clear("dw_repair", repair, "rebuild")
    stack.until(lambda: stack.task("dw_repair", repair, "rebuild")["try_number"] >= 2, "a second try")
    stack.reach("dw_repair", repair, "rebuild", "deferred")
    assert stack.run_ids("slow_build") == [rebuild]

    body = {"state": "success"}
    stack.api.request("PATCH", f"/dags/slow_build/dagRuns/{rebuild}", body)
    assert stack.finish("dw_repair", repair) == "failed"
    assert stack.api.task_states("dw_repair", repair)["verify"] == "failed"
    assert stack.data.incident(incident).state is State.OPEN
    assert stack.repair_run(incident, 2) != repair
    stack.data.decide(incident, "release")


def test_a_waiting_run_makes_way_for_a_rebuild_of_its_own_dag(stack):
    incident = stack.data.open_incident("single")
    # Its check passes, which ends no hold, so it takes the DAG's only place and waits.
    waiting = stack.api.trigger("single_build")
    stack.reach("single_build", waiting, "gate", "deferred")

    stack.data.decide(incident)

    assert stack.finish("single_build", waiting) == "failed"
    assert "makes way" in stack.task_log("single_build", waiting, "gate")
    stack.until(lambda: stack.data.incident(incident).state is State.RESOLVED, "the verification")
    assert stack.data.deliveries("single_build") == [stack.data.incident(incident).rebuilds[0].run_id]


def test_marking_tasks_successful_gets_past_neither_hold_nor_approval(stack):
    incident = stack.data.open_incident("marked")
    delivery = stack.api.trigger("marked_guarded")
    repair = stack.repair_run(incident)
    stack.reach("marked_guarded", delivery, "gate", "deferred")
    stack.reach("dw_repair", repair, "approval", "deferred")

    stack.mark_success("marked_guarded", delivery, "gate")
    stack.mark_success("dw_repair", repair, "approval")

    assert stack.finish("marked_guarded", delivery) == "failed"
    assert stack.data.deliveries("marked_guarded") == []
    assert stack.task("marked_guarded", delivery, "deliver")["try_number"] == 1
    stopped = {event.data["remark"]["task_id"] for event in stack.data.remarks("guard_stopped", incident)}
    assert stopped == {"deliver", "each"}
    assert stack.finish("dw_repair", repair) == "failed"
    assert stack.run_ids("marked_build") == []

    # The run that asked is gone, and a real approval must still be acted on.
    stack.data.decide(incident)
    stack.until(lambda: stack.data.incident(incident).state is State.RESOLVED, "a new run to repair it")
    assert len(stack.run_ids("marked_build")) == 1
