"""The whole loop, on a real scheduler and triggerer."""

import pytest

import dw_core

pytestmark = pytest.mark.side_by_side


def test_a_delivery_waits_until_the_approved_rebuild_has_run_once(stack):
    unanswered = stack.data.open_incident("idle")
    stack.data.spoil("orders")
    nightly = stack.api.trigger("orders_build")
    assert stack.finish("orders_build", nightly) == "failed"
    assert stack.task("orders_build", nightly, "check")["try_number"] == 1
    incident = stack.task("orders_build", nightly, "check", "/xcomEntries/incident")["value"]

    delivery = stack.api.trigger("orders_deliver")
    stack.reach("orders_deliver", delivery, "gate", "deferred")
    for task in ("orders_build", nightly, "check"), ("orders_deliver", delivery, "gate"):
        stack.until(lambda task=task: f"/incidents/{incident}" in str(stack.task(*task, "/links")), "a link")
    repair = stack.repair_run(incident)
    stack.reach("dw_repair", repair, "approval", "deferred")
    assert stack.run_ids("orders_build") == [nightly]
    assert stack.data.deliveries("orders_deliver") == []

    stack.data.mend("orders")
    stack.data.decide(incident)
    stack.data.decide(incident)

    assert stack.finish("dw_repair", repair) == "success"
    assert stack.finish("orders_deliver", delivery) == "success"
    resolved = stack.data.incident(incident)
    assert resolved.state is dw_core.State.RESOLVED
    _, rebuild = stack.api.runs("orders_build")
    assert rebuild["dag_run_id"] == resolved.rebuilds[0].run_id
    assert rebuild["conf"]["approver"] == "support_lead"
    assert stack.data.deliveries("orders_deliver") == [delivery]
    assert (stack.data.folder / f".dw/receipts/{incident}.html").exists()

    assert stack.repair_runs(incident) == [repair]
    assert stack.api.run_state("dw_repair", stack.repair_run(unanswered)) == "running"
    # One run of the watcher ends when another test's asset is released. None is idle.
    assert len(stack.run_ids("dw_repair_watch")) <= 2
    stack.data.decide(unanswered, "release")
