import json
import sqlite3

import pytest

from tests.support.shop import DUPLICATES


def test_the_loop_by_exit_status(shop):
    assert shop.dw("check", "orders", "--at", "2026-03-01").status == 0
    shop.build(DUPLICATES)
    failed = shop.dw("check", "orders", "stores", "--at", "2026-03-02T06:00:00Z", "--json")
    orders, stores = json.loads(failed.out)["tables"]
    assert (failed.status, orders["table"], orders["incident"]) == (1, "main.orders", "INC-1")
    assert stores["incident"] is None
    assert [(r["check"], r["value"]) for r in orders["results"] if r["outcome"] == "fail"] == [("unique", 20)]

    for command, status in [
        ("gate sales_report", 1),
        ("gate store_map", 0),
        ("verify INC-1", 2),
        ("approve INC-1 --as stranger", 2),
        ("approve INC-1 --as sales_lead --plan 0000", 2),
        ("release INC-1 --as sales_lead", 2),
        ("approve INC-1 --as sales_lead", 0),
        ("verify INC-1", 1),
        ("approve inc-1 --as sales_lead", 0),
    ]:
        assert shop.dw(*command.split()).status == status, command
    assert "sales_report (dashboard, sales_ops)" in shop.dw("show", "INC-1").out
    assert json.loads(shop.dw("incidents", "--json").out)["incidents"][0]["state"] == "approved"
    assert [node["id"] for node in json.loads(shop.dw("impact", "orders", "--json").out)["downstream"]] == [
        "sales_report"
    ]
    shop.build()
    for command in ("verify INC-1", "gate sales_report", "audit --verify"):
        assert shop.dw(*command.split()).status == 0, command
    for format in ("json", "md", "html"):
        assert "sales_lead" in shop.dw("receipt", "INC-1", "--format", format).out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check ordrs", 'Did you mean "main.orders"'),
        ("check sales_report", "not a table"),
        ("check a..b", "not a valid name"),
        ("check orders --at yesterday", "is not a time"),
        ("gate nothing_like_it", "nothing_like_it"),
        ("gate orders --checked-within soon", "not a duration"),
        ("show INC-9", 'No incident "INC-9"'),
        ("receipt INC-1 --format pdf", "json, md or html"),
        ("incidents --config elsewhere.yml", "There is no"),
        ("--config elsewhere.yml incidents", "There is no"),
    ],
)
def test_bad_input_gets_a_message_and_status_2(shop, command, message):
    done = shop.dw(*command.split())
    assert done.status == 2
    assert message in done.err


def test_a_failure_outranks_an_error_and_every_table_reports(shop):
    shop.build("delete from orders")
    done = shop.dw("check", "nowhere", "orders", "--json")
    assert done.status == 1
    assert [table["outcome"] for table in json.loads(done.out)["tables"]] == ["error", "fail"]


@pytest.mark.parametrize(
    "tampering",
    [
        "update dw_events set actor = 'someone' where kind = 'approved'",
        "delete from dw_events where seq = 2",
        "delete from dw_events where seq = (select max(seq) from dw_events)",
        "delete from dw_events",
        "update dw_incidents set body = replace(body, 'sales_lead', 'someone')",
        "update dw_incidents set state = 'resolved'",
        "delete from dw_incidents",
        "delete from dw_holds where node = 'sales_report'",
    ],
)
def test_tampering_with_the_store_shows(shop, tampering):
    shop.decide(shop.break_orders())
    with sqlite3.connect(shop.folder / ".dw/store.db") as store:
        assert store.execute(tampering).rowcount
    assert shop.dw("audit", "--verify").status == 1
