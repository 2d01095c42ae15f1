"""One approval, one run, and only that run passes the hold."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from threading import Barrier

import pytest
from prefect import flow, task
from prefect.deployments import run_deployment
from prefect.flows import load_flow_from_entrypoint
from prefect.states import Cancelled, Crashed, Failed, Pending

import dw_core
from dw_core.extension import orchestrator
from dw_prefect import current_rebuild, dbt_runs, dw_check, dw_gate, dw_publish, dw_repair, rebuilt
from dw_prefect.flow_runs import key_of
from dw_prefect.orchestrator import PrefectOrchestrator
from tests.support.prefect_runs import Deployed, artifacts_of
from tests.support.shop import DUPLICATES

pytestmark = pytest.mark.slow
HOUR = timedelta(hours=1)


@pytest.fixture
def approved(shop, server):
    """Deploy a function as the shop's rebuild, break the orders and approve the plan."""

    def deploy(function=lambda: None, **options):
        deployed = Deployed(server, function, **options)
        shop.configure(domain={"rebuild": {"prefect_deployment": deployed.name}})
        approve(shop, shop.break_orders())
        return deployed

    return deploy


def approve(shop, incident):
    shop.decide(incident)
    for step in shop.incident(incident).waiting_steps:
        dw_core.mark_done(shop.project, incident, step.id, dw_core.Person("sales_lead"))


def launched(deployed):
    dw_repair()
    return deployed.runs()[-1]


def failure(shop):
    incident = shop.incident("INC-1")
    assert (incident.state, shop.gate()) == (dw_core.State.OPEN, "held")
    return incident.rebuilds[-1].detail


def test_racing_launches_make_one_run(shop, approved):
    deployed = approved()
    (rebuild,) = dw_core.claim_rebuilds(shop.project, "prefect")
    together = Barrier(4)

    def launch(_):
        together.wait()
        return PrefectOrchestrator(shop.project).launch(rebuild).url

    with ThreadPoolExecutor(4) as pool:
        (url,) = set(pool.map(launch, range(4)))
    dw_repair()
    (run,) = deployed.runs()
    assert str(run.id) in url
    assert shop.incident("INC-1").rebuilds[0].url == url


def test_a_death_between_the_launch_and_its_record_makes_no_second_run(shop, approved, monkeypatch):
    deployed = approved(lambda: dw_gate("main.orders") and shop.build())
    with monkeypatch.context() as patch:
        patch.setattr(orchestrator, "rebuild_launched", lambda *_, **__: 1 / 0)
        assert "INC-1: division by zero" in dw_repair(return_state=True).message
    assert deployed.execute(deployed.runs()[0]).is_completed()
    dw_repair()
    assert (len(deployed.runs()), shop.gate()) == (1, "clear")


def test_a_run_that_began_is_not_launched_again_if_it_is_deleted_before_dw_repair_records_it(
    shop, server, approved
):
    deployed = approved(lambda: dw_gate("main.orders"))
    (rebuild,) = dw_core.claim_rebuilds(shop.project, "prefect")
    PrefectOrchestrator(shop.project).launch(rebuild)
    (run,) = deployed.runs()
    assert deployed.execute(run).is_completed()
    server.delete_flow_run(run.id)
    dw_repair()
    assert deployed.runs() == []
    assert "its run was deleted" in failure(shop)


def test_another_store_s_rebuild_of_the_same_name_gets_its_own_run(shop, approved):
    deployed = approved()
    dw_repair()
    shop.configure(store="sqlite:///other.db")
    approve(shop, shop.break_orders())
    dw_repair()
    first, second = deployed.runs()
    assert first.name == second.name


def test_the_rebuild_and_its_subflows_pass_and_are_told_what_to_build(shop, server, approved):
    told = []

    def look():
        told.append(current_rebuild())
        dw_gate("main.orders")

    child = Deployed(server, look)

    def build():
        task(look).submit().result()
        flow(lambda: flow(look)())()
        assert child.execute(run_deployment(child.name, timeout=0)).is_completed()
        assert child.execute(run_deployment(child.name, timeout=0, as_subflow=False)).is_failed()
        shop.build()
        (report,) = dw_check("main.orders")
        dw_gate("sales_report")
        return report.at

    deployed = approved(build)
    checked_at = deployed.execute(launched(deployed)).result()
    (rebuild,) = shop.incident("INC-1").rebuilds
    assert (told, checked_at) == ([rebuild, rebuild, rebuild, None], rebuild.at)
    assert shop.gate() == "held"
    state = dw_repair(return_state=True)
    assert shop.gate() == "clear"
    assert "Repaired and verified" in artifacts_of(server, state.state_details.flow_run_id)[0].data


def test_no_copy_of_the_rebuild_passes(shop, server, approved):
    def build():
        dw_gate("main.orders")

    deployed = approved(build)
    run = launched(deployed)
    same = {"name": run.name, "tags": run.tags, "parameters": run.parameters, "labels": run.labels}
    assert "held by INC-1" in deployed.execute(deployed.create_run(**same)).message
    other_flow = Deployed(server, build)
    same["idempotency_key"] = run.idempotency_key
    assert "held by INC-1" in other_flow.execute(other_flow.create_run(**same)).message

    server.delete_flow_run(run.id)
    assert "held by INC-1" in deployed.execute(deployed.create_run(**same)).message
    dw_repair()
    assert "its run was deleted" in failure(shop)


def test_two_deployments_of_one_flow_have_different_keys(shop, approved):
    approved()
    (rebuild,) = dw_core.claim_rebuilds(shop.project, "prefect")
    sibling = replace(rebuild.target, name=rebuild.target.name + "-2")
    assert key_of(rebuild) != key_of(replace(rebuild, target=sibling))


def test_a_run_that_ends_badly_needs_a_new_approval_and_cannot_be_retried_past_the_hold(
    shop, server, approved
):
    deployed = approved(lambda: dw_gate("main.orders"))
    for number, ending in enumerate([Failed, Crashed, Cancelled], 1):
        run = launched(deployed)
        server.set_flow_run_state(run.id, ending(message="password=hunter2"), force=True)
        dw_repair()
        assert (
            failure(shop) == f"the run ended as {ending.__name__.lower()}. Read its logs, then approve again."
        )
        assert len(deployed.runs()) == number
        approve(shop, "INC-1")
    dw_repair()
    server.set_flow_run_state(run.id, Pending(), force=True)
    assert "held by INC-1" in deployed.execute(run).message


def test_a_run_that_mends_nothing_is_not_verified(shop, approved):
    deployed = approved()
    deployed.execute(launched(deployed))
    dw_repair()
    assert (shop.incident("INC-1").state, shop.gate(), len(deployed.runs())) == ("open", "held", 1)


def test_a_deployment_that_cannot_run_is_refused_with_the_remedy(shop, server, approved):
    deployed = approved(lambda day: None, paused=True)
    dw_repair()
    assert "is paused. Resume" in failure(shop)

    server.resume_deployment(deployed.id)
    approve(shop, "INC-1")
    dw_repair()
    assert "'day' is a required property" in failure(shop)
    assert deployed.runs() == []

    server.delete_deployment(deployed.id)
    approve(shop, "INC-1")
    dw_repair()
    assert f"there is no deployment {deployed.name}. Deploy it" in failure(shop)


def test_a_run_whose_deployment_is_deleted_is_not_waited_for(shop, server, approved):
    deployed = approved()
    dw_repair()
    server.delete_deployment(deployed.id)
    dw_repair()
    assert "was deleted" in failure(shop)


def test_a_run_that_a_decision_overtook_passes_no_gate_and_its_end_is_recorded(shop, approved):
    deployed = approved(lambda: dw_gate("main.orders"))
    run = launched(deployed)
    shop.decide("INC-1", "reject", reason="Not now.")
    assert deployed.execute(run).is_failed()
    dw_repair()
    assert "ended as failed" in failure(shop)


def test_a_rebuild_does_not_wait_for_its_own_end(shop, approved):
    deployed = approved(lambda: shop.build() or dw_gate("sales_report", wait=HOUR))
    assert "cannot wait" in deployed.execute(launched(deployed)).message
    dw_repair()
    assert shop.gate() == "clear"


def test_a_waiting_gate_makes_way_for_a_rebuild_that_needs_its_slot(shop, server, approved):
    def build():
        rebuild = launched(deployed)
        assert server.set_flow_run_state(rebuild.id, Pending()).state.name == "AwaitingConcurrencySlot"
        dw_gate("main.orders", wait=HOUR)

    deployed = approved(build, concurrency_limit=1)
    assert "makes way for the rebuild" in deployed.execute(deployed.create_run()).message


def test_a_rebuild_publishes_once_its_checks_pass(shop, approved):
    shop.configure(table={"publish": {"to": "main.live_orders"}})
    deployed = approved(lambda: shop.build() or dw_publish("main.orders"))
    assert deployed.execute(launched(deployed)).result().status == "published"


def test_a_rebuild_checks_the_window_that_failed(shop, server):
    day = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0) - 72 * HOUR
    window = dw_core.Window(day, day + 24 * HOUR)
    dated = f"alter table orders add column day date default '{day:%F}'"
    deployed = Deployed(server, lambda: shop.build(dated) or dw_check("main.orders")[0].window)
    shop.configure(
        domain={"rebuild": {"prefect_deployment": deployed.name}}, table={"window": {"column": "day"}}
    )
    shop.build(DUPLICATES, dated)
    approve(shop, shop.check(window=window).incident)
    assert deployed.execute(launched(deployed)).result() == window


def test_dbt_is_given_the_plan_s_selection_with_a_full_refresh_or_only_the_bad_batches(
    shop, approved, monkeypatch
):
    assert dbt_runs() == [[]]
    approved()
    (rebuild,) = dw_core.claim_rebuilds(shop.project, "prefect")
    first = datetime(2026, 3, 1, 1, tzinfo=timezone(HOUR))
    windows = tuple(
        dw_core.Window(first + days * 24 * HOUR, first + (days + 1) * 24 * HOUR) for days in (3, 0, 1)
    )
    rebuild = replace(rebuild, select=("a", "b"), windows=windows, microbatch=True, windows_only=True)

    def commands(**changes):
        monkeypatch.setattr(rebuilt, "current_rebuild", lambda config: replace(rebuild, **changes))
        return [" ".join(args) for args in dbt_runs()]

    times = "--select a b --event-time-start 2026-03-0{}T00:00:00 --event-time-end 2026-03-0{}T00:00:00"
    earlier, later, untested = times.format(1, 3), times.format(4, 5), " --exclude resource_type:test"
    assert commands() == [earlier + untested, later]
    assert commands(windows_only=False) == [earlier + untested, later + untested, "--select a b"]
    assert commands(microbatch=False) == ["--select a b"]
    assert commands(full_refresh=("b",)) == ["--select a b --full-refresh"]


def test_a_worker_can_load_the_flow_by_its_public_name():
    assert load_flow_from_entrypoint("dw_prefect.dw_repair") is dw_repair
