"""A finding about values, wherever it is shown, before and after its repair."""

import json
from contextlib import nullcontext

import jsonschema
import pytest

import dw_core
from dw_core import web
from dw_core.incidents.records import Point
from dw_core.mcp.tools import monitor_metrics
from dw_core.views.receipts.chart import chart
from dw_core.views.receipts.render import render, schema
from tests.support.receipts import AT, full_receipt

SENTENCE = "amount is about 100 times its usual level in the 480 rows of 1 Mar"
CAPTION = "values: typical size of amount"
LAST_DAY = "where ordered_at >= '2026-03-01'"
IN_CENTS = f"update orders set amount = amount * 100 {LAST_DAY}"


def build(shop, *faults):
    """Six weeks of orders, up to the start of 2 March."""
    shop.sql(
        "create or replace table orders as select range as order_id, 20.5 + range * 37 % 60 as amount,"
        " timestamp '2026-01-19' + to_minutes(3 * range) as ordered_at from range(42 * 480)",
        *faults,
    )


def page(shop, path, **query):
    visitor = web.Visitor("sales_lead", lambda dag: True, lambda dag: True)
    request = web.PageRequest("GET", "/dw", path, visitor, "secret", query=query)
    return web.respond(lambda: nullcontext(shop.project), request).body


def repair(shop):
    shop.decide("INC-1")
    build(shop)
    assert dw_core.verify(shop.project, "INC-1").state == "resolved"


def test_amounts_in_cents_are_shown_with_their_sentence_chart_and_query(shop):
    build(shop, IN_CENTS)
    (failed,) = (result for result in shop.check().results if result.outcome == "fail")
    assert len(shop.sql(failed.query)) == 480
    shown = shop.dw("show", "INC-1").out
    assert SENTENCE in shown
    assert failed.query in shown
    assert "Nothing is known upstream of main.orders" in shown
    assert "main.orders: new rows are found by ordered_at" in shop.dw("status").out
    assert f"<figcaption>{CAPTION}</figcaption>" in page(shop, "/incidents/INC-1")

    repair(shop)
    html, markdown, document = (
        dw_core.receipt(shop.project, "INC-1", each) for each in ("html", "md", "json")
    )
    assert f"<div>{SENTENCE}</div>" in html
    assert "logarithmic scale" in html
    assert f"| {CAPTION} | {failed.value:,.0f} | as usual |" in markdown
    assert f"```sql\n{failed.query}\n```" in markdown
    jsonschema.validate(json.loads(document), json.loads(schema()))
    assert json.loads(document)["failures"][0]["results"][0]["query"] == failed.query

    history = page(shop, "/history", table="main.orders")
    assert "New rows are found by ordered_at" in history
    assert CAPTION in history
    assert f"{failed.value:,.0f}, expected {failed.low:.4g} to {failed.high:.4g}" in history


def test_a_day_of_nulls_is_shown_as_a_share_and_followed_like_a_null_rate(shop):
    build(shop, f"update orders set amount = null {LAST_DAY} and order_id % 2 = 0")
    incident = shop.incident(shop.check().incident)

    assert "| values: share of NULLs in amount | 50.0% |" in dw_core.receipt(shop.project, incident.id, "md")
    assert "Nothing is known upstream of main.orders" in " ".join(incident.diagnosis.ruled_out)


def test_a_failed_point_stays_in_the_history_after_its_repair(shop):
    shop.configure(table={"row_count": {"min": 900}})
    shop.break_orders("delete from orders where order_id >= 100")
    shop.decide("INC-1")
    shop.build()
    assert dw_core.verify(shop.project, "INC-1").state == "resolved"

    (series,) = monitor_metrics(shop.project, "main.orders", "row_count")["series"]
    assert [point["value"] for point in series["points"]] == [1000, 100, 1000]
    assert series["points"][1]["outcome"] == "fail"
    assert "UTC: 100, expected at least 900" in page(shop, "/history", table="main.orders")


def test_a_receipt_without_such_a_finding_has_no_new_field():
    assert "query" not in json.loads(render(full_receipt(), "json"))["failures"][0]["results"][0]


@pytest.mark.parametrize(
    ("usual", "wrong", "labels"),
    [(40, 4000, ["10", "100", "1,000", "10,000"]), (40, 0.4, ["0.1", "1", "10", "100"]), (1e-320, 1e308, [])],
)
def test_sizes_far_apart_get_an_axis_of_powers_of_ten(usual, wrong, labels):
    points = [Point(AT, usual, dw_core.Outcome.PASS), Point(AT.replace(day=3), wrong, dw_core.Outcome.FAIL)]
    drawn = chart("amount", "values", points)

    assert "logarithmic scale" in drawn
    assert all(f">{label}</text>" in drawn for label in labels)
