from datetime import timedelta

import pytest

import dw_core
from dw_airflow import DwGateSensor
from dw_airflow.compat import AirflowFailException, AirflowSensorTimeout
from tests.support.airflow_tasks import context, dag, deferral, fires


def gate(data, name="orders_report", **kwargs):
    return DwGateSensor(task_id="gate", name=name, config=data.config, **{"dag": dag(), **kwargs})


def claim(data):
    data.decide(data.open_incident("orders"))
    with data.project() as project:
        return dw_core.claim_rebuilds(project, "airflow")[0]


def test_a_clear_gate_passes_without_deferring(data):
    assert gate(data).execute(context())["status"] == "clear"


def test_a_held_gate_defers_until_the_release(data):
    incident = data.open_incident("orders")
    waiting = deferral(lambda: gate(data).execute(context()))
    assert not fires(waiting.trigger)
    data.decide(incident, "release")
    assert fires(waiting.trigger)
    assert gate(data).look_again(context(), event={}, **waiting.kwargs)["status"] == "clear"


def test_being_woken_while_held_defers_again_with_the_same_deadline(data):
    data.open_incident("orders")
    first = deferral(lambda: gate(data).execute(context()))
    second = deferral(lambda: gate(data).look_again(context(), event={}, **first.kwargs))
    assert second.kwargs == first.kwargs
    assert second.timeout < first.timeout


def test_it_resumes_under_dag_test_which_passes_only_the_event(data):
    assert gate(data).resume_execution("look_again", {"event": {}}, context())["status"] == "clear"


def test_a_lost_store_keeps_the_gate_waiting(data, closed_port):
    data.settings["store"] = f"postgresql://dw@127.0.0.1:{closed_port}/dw"
    data.save()
    assert not fires(deferral(lambda: gate(data).execute(context())).trigger, polls=1)


def test_a_triggerer_without_the_config_hands_the_question_back(data):
    data.open_incident("orders")
    trigger = deferral(lambda: gate(data).execute(context())).trigger
    data.config.unlink()
    assert fires(trigger)


def test_an_unknown_name_fails(data):
    with pytest.raises(AirflowFailException, match='Did you mean "orders_report"'):
        gate(data, "orders_reprot").execute(context())


def test_a_timeout_fails_even_where_default_args_ask_for_a_skip(data):
    data.open_incident("orders")
    sensor = gate(data, timeout=0, dag=dag(default_args={"soft_fail": True, "never_fail": True}))
    assert not sensor.soft_fail
    assert not sensor.never_fail
    with pytest.raises(AirflowSensorTimeout):
        sensor.execute(context())


@pytest.mark.parametrize("option", ["soft_fail", "never_fail"])
def test_asking_a_gate_to_skip_is_refused(data, option):
    with pytest.raises(dw_core.DwError, match=option):
        gate(data, **{option: True})


@pytest.mark.parametrize("option", [{"deferrable": False}, {"mode": "reschedule"}])
def test_without_a_triggerer_it_is_rescheduled(data, option):
    sensor = gate(data, **option)
    assert (sensor.deferrable, sensor.mode) == (False, "reschedule")


def test_it_can_ask_for_a_recent_check(data):
    sensor = gate(data, checked_within=timedelta(hours=1))
    trigger = deferral(lambda: sensor.execute(context())).trigger
    assert not fires(trigger)
    with data.project() as project:
        dw_core.check(project, "main.orders")
    assert fires(trigger)


def test_a_limit_of_zero_is_a_limit_in_the_task_and_in_the_triggerer(data):
    with data.project() as project:
        dw_core.check(project, "main.orders")
    sensor = gate(data, checked_within=timedelta(0))
    assert not fires(deferral(lambda: sensor.execute(context())).trigger)


def test_a_hold_lets_only_its_own_rebuild_through(data):
    rebuild = claim(data)
    assert gate(data, "main.orders").execute(context(run_id=rebuild.run_id))["status"] == "clear"
    deferral(lambda: gate(data, "main.orders").execute(context(run_id="manual__2")))


def test_a_rebuild_does_not_wait_for_its_own_verification(data):
    rebuild = claim(data)
    run = context(run_id=rebuild.run_id, conf={"dw_incident": rebuild.incident})
    with pytest.raises(AirflowFailException, match="cannot wait"):
        gate(data, dag=dag("orders_build")).execute(run)
