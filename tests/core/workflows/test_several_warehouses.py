"""One dw.yml with `warehouses`: main.orders is copied into a second warehouse, under the same name."""

import json
from datetime import timedelta

import duckdb
import psycopg
import pytest

import dw_core
from dw_core import extension
from dw_core.demo.processes import free_port
from dw_core.runtime.members.names import open_table
from tests.support.receivers import HttpReceiver
from tests.support.shop import DUPLICATES, START

BY_LEAD = ("--as", "sales_lead", "--reason", "It is known.")
COPY = "create or replace table orders as select range as order_id, 10 as amount from range(500)"
TOTALS = "create or replace table totals as select 1 as id"


def in_next(shop, *statements):
    with duckdb.connect(shop.folder / "next.duckdb") as warehouse:
        return [warehouse.execute(statement).fetchall() for statement in statements][-1]


def break_next(shop):
    in_next(shop, COPY, DUPLICATES)
    return shop.check("next:main.orders").incident


def gates(shop, *names, **options):
    """What `gate` says of each, which `gate_all` must say too."""
    one_by_one = [dw_core.gate(shop.project, name, **options) for name in names]
    questions = [extension.GateQuestion(name, **options) for name in names]
    assert extension.gate_all(shop.project, questions) == one_by_one
    return [clearance.status for clearance in one_by_one]


def as_json(shop, *arguments):
    return json.loads(shop.dw(*arguments, "--json").out)


@pytest.fixture
def two(shop):
    in_next(shop, COPY, TOTALS)
    shop.config["tables"]["next:main.orders"] = {"domain": "sales", "key": "order_id"}
    shop.config["consumers"]["board"] = {"reads": ["next:main.totals"], "owner": "board_ops"}
    shop.configure(
        warehouses={"next": "duckdb:///next.duckdb"},
        lineage={
            "next:main.orders": {"reads": ["main.orders"]},
            "next:main.totals": {"reads": ["next:main.orders"]},
        },
    )
    return shop


def test_a_namesake_keeps_its_own_history_and_holds(two):
    two.run_days(1)
    assert two.check("next:orders").outcome == "learning"  # It has other columns, and half the rows.
    report = two.check("NEXT:main.orders")
    incident = break_next(two)

    assert (report.table, two.incident(incident).tables) == ("next:main.orders", ("next:main.orders",))
    assert gates(two, "main.orders", "sales_report", "next:main.orders", "board") == [
        *2 * ["clear"],
        *2 * ["held"],
    ]
    assert (two.check().incident, two.incident(incident).passing) == (None, False)
    assert [hold.table for hold in dw_core.list_holds(two.project)] == ["next:main.orders"]


def test_a_hold_crosses_and_ends_with_its_incident(two):
    incident = two.break_orders()

    assert gates(two, "next:main.orders", "next:main.*", "board", "store_map") == [*3 * ["held"], "clear"]
    assert gates(two, "next:main.orders", to_build=True) == ["held"]
    assert two.dw("gate", "next:totals").out.startswith("next:main.totals is held by INC-1: main.orders:")
    assert {"next:main.totals", "board"} <= {node.id for node in two.incident(incident).impact}
    assert two.incident(incident).plan.tables == ("main.orders",)

    two.decide(incident)
    two.build()
    assert dw_core.verify(two.project, incident).state == "resolved"
    assert gates(two, "next:main.orders", "board") == ["clear", "clear"]
    assert two.dw("audit", "--verify").status == 0


def test_a_gate_needs_the_lineage_of_only_one_side(two):
    lineage = two.config["lineage"]
    two.configure(lineage={})
    incident = two.break_orders()
    assert gates(two, "next:main.orders") == ["clear"]
    two.configure(lineage=lineage)
    assert gates(two, "next:main.orders") == ["held"]

    two.decide(incident, "release", reason="It is known.")
    two.dw("hold", "main.orders", *BY_LEAD)
    two.configure(lineage={})
    assert gates(two, "next:main.orders", "board") == ["held", "held"]


def test_an_incident_is_diagnosed_rebuilt_and_proved_in_its_own_warehouse(two):
    two.configure(domain={"rebuild": {"airflow_dag": "copy"}})
    incident = two.incident(break_next(two))
    assert "stops at next:main.orders, which is made from main.orders" in incident.diagnosis.ruled_out[0]
    assert gates(two, "next:main.orders", to_build=True) == ["clear"]

    for step in two.decide(incident.id, plan=incident.plan.digest).waiting_steps:
        dw_core.mark_done(two.project, incident.id, step.id, dw_core.Person("loader"))
    (rebuild,) = dw_core.claim_rebuilds(two.project, "airflow")
    assert rebuild.tables == ("next:main.orders", "next:main.totals")
    assert gates(two, "next:main.totals", "board", run_id=rebuild.run_id) == ["clear", "held"]
    dw_core.finish_rebuild(two.project, rebuild, succeeded=True)
    assert dw_core.verify(two.project, incident.id).state == "open"

    in_next(two, COPY)
    two.decide(incident.id)
    (rebuild,) = dw_core.claim_rebuilds(two.project, "airflow")
    dw_core.finish_rebuild(two.project, rebuild, succeeded=True)
    assert dw_core.verify(two.project, incident.id).state == "resolved"
    assert "next:main.orders" in dw_core.receipt(two.project, incident.id, "md")


def test_incidents_of_both_are_listed_ticked_and_decided_together(two):
    two.break_orders(), break_next(two)
    two.wait(days=9)
    dw_core.tick(two.project)

    status = as_json(two, "status")
    assert [each["table"] for each in status["tables"]] == ["main.orders", "next:main.orders"]
    assert [each["id"] for each in status["incidents"]] == ["INC-1", "INC-2"]
    assert [each["kind"] for each in as_json(two, "audit")["events"]].count("expired") == 2
    assert len(dw_core.list_incidents(two.project, touching="board")) == 2
    assert two.dw("release", "main.orders", "next:main.orders", *BY_LEAD).status == 0
    assert gates(two, "board") == ["clear"]


@pytest.mark.parametrize("by_id", [True, False])
def test_a_single_check_is_released_as_it_is_shown(two, by_id):
    two.config["tables"]["next:main.totals"] = {"domain": "sales", "key": "id"}
    two.configure()
    incident = break_next(two)
    in_next(two, "insert into totals values (1)")
    two.check("next:main.totals")
    shown = extension.summarize(two.incident(incident)).failed[-1]

    assert two.dw("release", incident, "--only", shown.id if by_id else shown.table, *BY_LEAD).status == 0
    assert two.incident(incident).tables == ("next:main.orders",)


def test_each_alert_is_sent_once_and_names_its_warehouse(two):
    with HttpReceiver() as receiver:
        two.configure(alerts={"routes": {"team": {"webhook": receiver.url}}})
        two.check(), break_next(two)
        two.dw("stop", *BY_LEAD)
        dw_core.tick(two.project)
    alerts = [alert for request in receiver.requests for alert in request.json["alerts"]]
    assert [alert["kind"] for alert in alerts] == ["opened", "stopped"]
    assert "next:main.orders" in alerts[0]["title"]


@pytest.mark.parametrize(
    ("arguments", "tables"),
    [
        (["main.orders", "next:main.orders"], ["main.orders", "next:main.orders"]),
        (["next:main.t* main.stores"], ["next:main.totals", "main.stores"]),
        (["main.orders+"], ["main.orders", "next:main.orders", "next:main.totals"]),
        (["main.orders+", "--exclude", "next:main.t*"], ["main.orders", "next:main.orders"]),
        (["1+next:main.totals"], ["next:main.orders", "next:main.totals"]),
        (["1+board"], ["next:main.totals"]),
    ],
)
def test_selectors_take_a_prefix_and_follow_the_lineage_across(two, arguments, tables):
    assert [report["table"] for report in as_json(two, "check", *arguments)["tables"]] == tables


def test_lineage_and_impact_cross(two):
    assert [node["name"] for node in as_json(two, "lineage", "board")["upstream"]] == [
        "next:main.totals",
        "next:main.orders",
        "main.orders",
    ]
    impact = as_json(two, "impact", "next:orders")
    assert (impact["name"], impact["reads"]) == ("next:main.orders", ["main.orders"])
    assert [node["name"] for node in impact["downstream"]] == ["next:main.totals", "board"]
    assert "main.orders, in another warehouse" in two.dw("lineage", "next:main.orders.amount").out


def test_an_asset_is_in_the_warehouse_of_its_table(two):
    """As Dagster declares its graph."""
    tables = {"copy": "next:main.orders", "original": "main.orders"}
    two.configure(
        lineage={
            "copy": {"table": tables["copy"], "reads": ["original"]},
            "original": {"table": "main.orders"},
        }
    )
    two.break_orders()
    assert dw_core.gate(two.project, "copy").name == "next:main.orders"
    assert gates(two, "copy", "next:main.orders") == ["held", "held"]
    assert extension.select_among("next:main.*", tables) == {"copy"}
    assert [extension.is_selection(two.project, text) for text in ("next:orders", "next:o*")] == [False, True]


def test_a_recent_check_is_looked_for_in_the_warehouse_that_is_read(two):
    two.sql(TOTALS)
    two.check("main.totals")
    assert gates(two, "board", checked_since=START) == ["unknown"]
    two.check("next:main.totals")
    assert gates(two, "board", checked_since=START) == ["clear"]


def test_a_consumer_that_reads_a_misspelt_table_elsewhere_is_never_clear(two):
    two.configure(consumers={"board": {"reads": ["next:main.totls"]}})
    assert "board reads a table that is not known" in two.dw("gate", "board").err
    assert "problem  table main.totls (next)" in two.dw("doctor").out


def test_hold_expect_and_waive_act_in_one_warehouse(two):
    two.check(), two.check("next:main.orders")
    assert two.dw("expect", "next:main.orders", "--until", "2099-01-01", *BY_LEAD).status == 2
    assert two.dw("expect", "next:main.orders", "--until", "2h", *BY_LEAD).status == 0
    (change,) = as_json(two, "status")["planned_changes"]
    assert change["tables"] == ["next:main.orders"]
    in_next(two, DUPLICATES)
    assert two.dw("check", "next:main.orders").status == 0

    in_next(two, "drop table orders")
    assert two.dw("check", "next:main.orders", "main.orders").status == 2
    assert "dw waive next:main.orders" in two.dw("gate", "board").out
    assert two.dw("waive", "main.orders", *BY_LEAD).status == 2
    assert two.dw("waive", "next:main.orders", *BY_LEAD).status == 0

    assert two.dw("hold", "next:main.totals", *BY_LEAD).status == 0
    assert gates(two, "next:main.orders", "board") == ["clear", "held"]


def test_a_backtest_reads_its_own_warehouse(two):
    days = "select range as id, date '2026-01-01' + (range % 30)::int as day from range(3000)"
    in_next(two, f"create or replace table orders as {days}")
    found = as_json(
        two, "backtest", "next:orders", "--time-column", "day", "--from", "2026-01-01", "--to", "2026-01-20"
    )
    assert found["table"] == "next:main.orders"


def test_a_bad_window_holds_only_that_window_of_a_reader_elsewhere(two):
    in_next(two, "alter table orders add day date default '2026-03-01'", DUPLICATES)
    two.config["tables"]["next:main.orders"]["window"] = "day"
    two.configure(consumers={"board": {"reads": ["next:main.orders"]}})
    midnight, day = START.replace(hour=0), timedelta(days=1)
    bad, good = dw_core.Window(midnight - day, midnight), dw_core.Window(midnight - 2 * day, midnight - day)
    assert two.check("next:main.orders", window=bad).outcome == "fail"
    assert gates(two, "board", window=bad) + gates(two, "board", window=good) == ["held", "clear"]


@pytest.fixture
def published(two):
    publish = {"from": "main.candidate", "keep_previous": True}
    two.config["tables"]["next:main.orders"]["publish"] = publish
    two.configure(
        table={"publish": publish, "key": "order_id"}, consumers={"board": {"reads": ["next:main.orders"]}}
    )
    two.sql("create table candidate as from orders")
    in_next(two, "create table candidate as from orders limit 400")
    return two


def test_two_warehouses_are_never_published_in_one_transaction(published):
    refused = published.dw("publish", "main.orders", "next:main.orders")
    assert (refused.status, in_next(published, "select count(*) from orders")) == (2, [(500,)])
    assert "different warehouses (default and next) cannot be published in one transaction" in refused.err

    assert published.dw("publish", "--each", "main.orders", "next:main.orders").status == 0
    for name, rows in {"main.orders": 1000, "next:orders": 400}.items():
        with open_table(published.project, name) as (warehouse, relation):
            assert (relation.name, warehouse.run(f"select count(*) from {relation}")) == ("orders", [(rows,)])
    assert published.dw("restore", "next:main.orders", *BY_LEAD).status == 0
    assert in_next(published, "select count(*) from orders") == [(500,)]


def test_a_build_is_kept_back_for_a_hold_in_another_warehouse_until_that_ends(published):
    dw_core.publish(published.project, "next:main.orders")
    published.wait(days=1)
    in_next(published, "insert into candidate values (999, 10)")
    published.sql("insert into candidate from candidate")
    incident = published.check().incident

    kept = dw_core.publish(published.project, "next:main.orders")
    assert (kept.status, kept.tables[0].table) == ("kept_back", "next:main.orders")
    assert gates(published, "board") + gates(published, "board", last_good=True) == ["held", "clear"]

    published.decide(incident, "release", reason="It is known.")
    assert extension.tables_to_publish(published.project) == ["next:main.orders"]
    dw_core.tick(published.project)
    assert in_next(published, "select count(*) from orders") == [(401,)]


@pytest.mark.parametrize("environment", [{}, {"warehouse": "duckdb:///dev.duckdb"}])
def test_an_environment_writes_in_no_warehouse_that_it_inherits(published, environment):
    entry = {"url": "duckdb:///next.duckdb", "writer": "duckdb:///next.duckdb"}
    published.configure(warehouses={"next": entry}, environments={"dev": environment})
    refused = published.dw("--environment", "dev", "publish", "next:main.orders")
    assert (refused.status, "inherits no `warehouses.next.writer`" in refused.out) == (2, True)
    assert in_next(published, "select count(*) from orders") == [(500,)]


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        (
            "postgresql://checker:${NEXT_SECRET}@127.0.0.1:PORT/next",
            "NEXT_SECRET is not set, and `warehouses.next`",
        ),
        ("${NEXT_SECRET}", "NEXT_SECRET is not set, and `warehouses.next`"),
        ("postgresql://checker@127.0.0.1:PORT/next", "127.0.0.1"),
    ],
)
def test_a_warehouse_that_cannot_be_reached_stops_only_what_needs_it(two, url, problem):
    two.configure(warehouses={"next": url.replace("PORT", str(free_port()))})
    both = two.dw("check", "next:main.orders", "main.orders")

    assert both.status == 2
    assert problem in both.out + both.err
    assert "main.orders: learning" in both.out
    assert [two.dw(*words).status for words in (["gate", "sales_report"], ["status"], ["tick"])] == [0, 0, 0]
    two.break_orders()
    assert two.gate("next:main.orders") == "held"


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"warehouses": {"tag": "duckdb:///next.duckdb"}}, '"tag" is a selector method'),
        ({"warehouses": {"default": "duckdb:///next.duckdb"}}, "stands for the top-level"),
        ({"warehouses": {"next": {"urll": "x"}}}, 'Did you mean "url"'),
        ({"tables": {"nxt:main.orders": {}}}, r'line \d+: "nxt" .* Did you mean "next"'),
        ({"consumers": {"board": {"reads": ["nxt:main.orders"]}}}, 'Did you mean "next"'),
        ({"tables": {"main.orders": {"publish": {"from": "next:main.orders"}}}}, "different warehouses"),
    ],
)
def test_a_mistake_in_the_file_has_its_remedy(two, settings, problem):
    with pytest.raises(dw_core.DwError, match=problem):
        two.configure(**settings)


def test_only_a_warehouse_is_taken_for_a_prefix(two):
    assert 'Did you mean "next"' in two.dw("gate", "nxt:main.orders").err
    in_a_domain = "example.com:shop.marts.orders"
    for name in (in_a_domain, f"`{in_a_domain}`", "tag:daily", "config.materialized:table"):
        assert two.project.prefixes.divide(name) == {"default": name}
        assert two.project.prefixes.divide(f"next:{name}") == {"next": name}


def test_a_bad_url_is_named_and_stops_no_other_warehouse(two):
    two.configure(warehouses={"next": "nonsense"})
    assert "`warehouses.next` is not a URL" in two.dw("gate", "board").err
    assert [two.dw(*words).status for words in (["check", "main.orders"], ["status"], ["tick"])] == [0, 0, 0]


def test_without_a_default_warehouse_a_forgotten_prefix_is_never_clear(two):
    two.configure(warehouse=None, tables={"next:main.orders": {"key": "order_id"}}, lineage={}, consumers={})
    break_next(two)
    assert [two.dw("gate", name).status for name in ("next:main.orders", "main.orders")] == [1, 2]


def test_a_warehouse_keeps_its_holds_when_it_becomes_the_default(two):
    incident = break_next(two)
    two.configure(warehouse="duckdb:///next.duckdb", warehouses={}, lineage={}, consumers={}, tables={})
    assert (two.gate("main.orders"), two.incident(incident).tables) == ("held", ("main.orders",))


@pytest.mark.slow
def test_holds_cross_both_ways_between_duckdb_and_postgres(shop, postgres):
    url = postgres.database()
    with psycopg.connect(url, autocommit=True) as server:
        server.execute("create schema main; create table main.built as select 1 as id union all select 1")
        shop.config["tables"]["next:main.orders"] = {"key": "id", "publish": {"from": "main.built"}}
        shop.configure(
            store=postgres.database(),
            warehouses={"next": {"url": url, "writer": url}},
            lineage={
                "next:main.orders": {"reads": "main.orders"},
                "main.stores": {"reads": "next:main.orders"},
            },
        )
        kept = dw_core.publish(shop.project, "next:main.orders")
        assert gates(shop, "store_map", "sales_report") == ["held", "clear"]

        server.execute("truncate main.built; insert into main.built values (1), (2)")
        shop.decide(kept.holds[0].incident)
        assert shop.dw("verify", kept.holds[0].incident).status == 0
        assert server.execute("select count(*) from main.orders").fetchall() == [(2,)]
    assert (shop.gate("store_map"), shop.dw("doctor").status) == ("clear", 0)
    shop.break_orders()
    assert gates(shop, "next:main.orders", "store_map") == ["held", "held"]
