"""Checks, gates and publishing, in real flow runs."""

import asyncio
import re
from contextlib import ExitStack
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from markdown_it import MarkdownIt
from prefect import flow, task
from prefect.cache_policies import INPUTS
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.states import Scheduled

import dw_core
from dw_prefect import dw_check, dw_gate, dw_publish, dw_repair, gating
from tests.support.prefect_runs import Deployed, artifacts_of, in_flow, prefect_down
from tests.support.shop import DUPLICATES

pytestmark = pytest.mark.slow
HOUR = timedelta(hours=1)


def test_a_check_fails_for_bad_data_and_for_as_long_as_its_hold_lasts(shop):
    assert [report.table for report in in_flow(lambda: dw_check("main.*")).result()] == [
        "main.orders",
        "main.stores",
    ]
    shop.build(DUPLICATES)
    assert "main.orders: fail" in in_flow(lambda: dw_check("main.orders")).message
    shop.build()
    assert "held until INC-1 ends" in in_flow(lambda: dw_check("main.orders")).message


def test_at_l1_only_a_check_that_cannot_run_fails(shop):
    shop.configure(domain={"autonomy": "L1"})
    shop.build(DUPLICATES)
    assert in_flow(lambda: dw_check("main.orders")).result()[0].outcome == "fail"
    shop.sql("drop table orders")
    assert in_flow(lambda: dw_check("main.orders")).is_failed()


def test_the_logical_time_is_when_the_run_was_due_and_never_ahead(shop, server):
    deployed = Deployed(server, lambda: dw_check("main.orders")[0].at)
    now = datetime.now(timezone.utc)
    assert (
        deployed.execute(deployed.create_run(state=Scheduled(scheduled_time=now - HOUR))).result()
        == now - HOUR
    )
    early = deployed.create_run(state=Scheduled(scheduled_time=now + 48 * HOUR))
    server.set_flow_run_state(early.id, Scheduled(), force=True)
    assert now < deployed.execute(early).result() < now + HOUR


def test_names_from_the_warehouse_stay_text_in_the_artifact(shop, server):
    column = "<img src=x> [a](http://127.0.0.1/) *b* | `c` `www.a.test`<b>"
    shop.sql(f'create table "Größe_1" as select 1 as "{column}" from range(9)')
    shop.configure(alerts={"link": "https://127.0.0.1/dw)/{incident}"})
    state = in_flow(lambda: dw_check('main."Größe_1"', checks={"key": [column]}))
    assert "INC-1" in state.message

    (artifact,) = artifacts_of(server, state.state_details.flow_run_id)
    assert re.fullmatch("dw-check-main-[a-z0-9-]+", artifact.key)
    html = MarkdownIt("commonmark").enable("table").render(artifact.data)
    assert "&lt;img src=x&gt; <code>[a](http://127.0.0.1/)</code> *b* | `c` " in html
    assert "<code>`www.a.test`&lt;b&gt;</code>" in html
    assert re.findall("<(?:img|em|table|a)[^>]*>", html) == ['<a href="https://127.0.0.1/dw%29/INC-1">']


@pytest.mark.parametrize(
    "ask", [dw_check, dw_gate, dw_gate.with_options(name="renamed")], ids=lambda ask: ask.name
)
def test_a_retried_flow_does_not_replay_an_earlier_pass(shop, ask):
    passes = []

    def pipeline():
        ask("main.orders")
        passes.append(True)
        shop.break_orders()
        raise RuntimeError("Try again.")

    assert "INC-1" in in_flow(pipeline, retries=1, persist_result=True).message
    assert passes == [True]


def test_caching_cannot_be_turned_on():
    with pytest.raises(dw_core.DwError, match="Leave out cache_policy"):
        dw_gate.with_options(retries=1).with_options(cache_policy=INPUTS)


def test_a_lost_warehouse_is_retried_and_bad_data_is_not(shop):
    tries = []
    check = dw_check.with_options(retries=2, on_failure=[lambda _, run, __: tries.append(run.run_count)])
    shop.break_orders()
    in_flow(lambda: check("main.orders"))
    shop.configure(store="postgresql://dw@127.0.0.1:1/dw")
    in_flow(lambda: check("main.orders"))
    assert tries == [1, 3]


def test_a_gate_is_not_skipped_when_what_it_waits_for_fails(shop):
    @task
    def load():
        raise RuntimeError("No file.")

    state = in_flow(lambda: dw_gate("sales_report", wait_for=[load.submit()]) and "sent")
    assert "dw_gate did not run" in state.message


@pytest.mark.parametrize(
    ("ask", "remedy"),
    [
        (lambda: dw_gate("sales_reprot", wait=HOUR), 'Did you mean "sales_report"'),
        (lambda: dw_gate("sales_report", wait=60), "as a timedelta"),
        (lambda: dw_gate("sales_report", config="elsewhere.yml"), "elsewhere.yml"),
        (lambda: dw_gate("sales_report", checked_within=HOUR), "has been checked"),
        (lambda: dw_check(["main.orders"]), "Give one text"),
    ],
    ids=["name", "wait", "config", "unchecked", "list"],
)
def test_what_cannot_be_told_fails(shop, ask, remedy):
    with pytest.raises(dw_core.DwError, match=remedy):
        in_flow(ask).result()


def test_a_gate_waits_through_a_hold_and_an_outage_of_the_store(shop, monkeypatch):
    shop.configure(store="sqlite:///store.db")
    incident = shop.break_orders()
    steps = [
        lambda: shop.configure(store="postgresql://dw@127.0.0.1:1/dw"),
        lambda: shop.configure(store="sqlite:///store.db"),
        lambda: shop.decide(incident, "release", reason="Known."),
    ]
    clock = SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: steps.pop(0)())
    monkeypatch.setattr(gating, "time", clock)
    assert in_flow(lambda: dw_gate("sales_report", wait=HOUR)).result().status == "clear"
    assert steps == []


def test_a_subflow_s_gate_waits_through_an_outage_of_prefect(shop, monkeypatch):
    deliver = flow(lambda: dw_gate("sales_report", wait=HOUR))
    with ExitStack() as outage:
        monkeypatch.setattr(gating, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: end()))
        end = Mock(side_effect=outage.close)
        outage.enter_context(prefect_down())
        assert in_flow(lambda: deliver()).result().status == "clear"
    end.assert_called_once()


def test_a_gate_fails_when_its_wait_is_over_and_says_how_to_decide(shop):
    shop.break_orders()
    message = in_flow(lambda: dw_gate("sales_report", wait=timedelta(seconds=0.1))).message
    assert "sales_report is held by INC-1" in message
    assert "dw approve INC-1" in message
    assert "Nothing starts this run again" in message


def test_an_async_flow_can_call_submit_and_map_the_tasks(shop):
    @flow
    async def deliver():
        gates = dw_gate.map(["sales_report", "store_map"])
        sent = task(lambda: "sent").submit(wait_for=gates).result()
        return sent, dw_check("main.stores")[0].table

    assert asyncio.run(deliver()) == ("sent", "main.stores")
    shop.break_orders()
    assert asyncio.run(deliver(return_state=True)).is_failed()


@pytest.mark.parametrize(
    ("kind", "absolute", "passes"),
    [("kubernetes", True, False), ("process", False, False), ("process", True, True)],
)
def test_a_work_pool_needs_a_store_that_its_runs_share(shop, server, kind, absolute, passes):
    pool = server.create_work_pool(WorkPoolCreate(name=f"{kind}-{absolute}", type=kind)).name
    if absolute:
        shop.configure(store=f"sqlite:///{shop.folder}/store.db")
    deployed = Deployed(server, lambda: dw_gate("sales_report"), work_pool_name=pool)
    state = deployed.execute(deployed.create_run())
    assert state.is_completed() if passes else "every gate would open" in state.message


def test_a_bad_candidate_is_kept_back_and_published_when_its_hold_ends_with_one_receipt(shop):
    shop.configure(table={"publish": {"to": "main.live_orders"}})
    assert in_flow(lambda: dw_publish("main.orders")).result().status == "published"
    shop.build(DUPLICATES)
    assert "Kept back by INC-1" in in_flow(lambda: dw_publish(["main.orders"])).message
    dw_repair()
    assert shop.sql("select count(*) from live_orders") == [(1000,)]
    receipt = shop.folder / ".dw/receipts/INC-1.md"
    assert not receipt.exists()
    shop.decide("INC-1", "accept", reason="Known.")
    dw_repair()
    assert shop.sql("select count(*) from live_orders") == [(1020,)]
    assert "Known" in receipt.read_text()
    receipt.unlink()
    dw_repair()
    assert not receipt.exists()


def test_another_orchestrator_s_incident_is_left_to_it(shop):
    shop.configure(domain={"rebuild": {"airflow_dag": "build"}})
    shop.decide(shop.break_orders())
    dw_repair()
    assert shop.incident("INC-1").rebuilds == ()
    shop.decide("INC-1", "release", reason="Known.")
    dw_repair()
    assert not (shop.folder / ".dw/receipts").exists()
