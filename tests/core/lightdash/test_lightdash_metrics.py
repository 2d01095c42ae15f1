"""Lightdash's metrics in dbt's `meta` are watched with no settings, and never break a check."""

import json

import pytest

import dw_core
from dw_core.warehouse.base import Warehouse
from dw_core.warehouse.failures import timed_out
from tests.support.manifests import model
from tests.support.shop import LOST_REGIONS

REVENUE = {"revenue": {"type": "sum", "sql": "${TABLE}.amount"}}
CENTS = "update orders set amount = amount * 100"


def metric(kind, sql=None, *filters, **more):
    return {"type": kind, "sql": sql, "filters": list(filters), **more}


def watched(report):
    results = [result for result in report.results if result.check == "metric" and result.value is not None]
    return {result.name.removeprefix("lightdash."): result.value for result in results}


def notes(shop):
    done = shop.dw("doctor", "--json")
    assert done.status == 0, done.out
    return [each["detail"] for each in json.loads(done.out)["trials"] if "lightdash" in each["subject"]]


@pytest.fixture
def queries(monkeypatch):
    sent, run = [], Warehouse.run

    def recording(self, sql, **options):
        sent.append(sql)
        return run(self, sql, **options)

    monkeypatch.setattr(Warehouse, "run", recording)
    return sent


def test_each_type_has_the_value_of_plain_sql(shop, describe):
    cases = {
        "orders": (metric("count", "${status}"), "count(status)"),
        "statuses": (metric("count_distinct", "${orders.status}"), "count(distinct status)"),
        "revenue": (metric("sum", "${TABLE}.amount -- gross"), "sum(amount)"),
        "mean": (metric("average", "orders.amount"), "avg(amount)"),
        "twice": (metric("SUM", "${doubled} * 2"), "sum(amount * 4 + 2)"),
        "ratio": (metric("number", "${revenue} / ${orders}"), "sum(amount) / count(status)"),
        "by_hand": (metric("number", "sum(${amount}) filter (where is_gift)"), "sum(amount * is_gift::int)"),
        "sizes": (metric("sum", "${TABLE}.parcel.size"), "500"),
        "rare": (metric("sum", "case when order_id = 7 then 1 else 0 end"), "1"),
        "none_yet": (metric("sum", "amount", {"status": "lost"}), "0"),
    }
    doubled = {"additional_dimensions": {"doubled": {"sql": "${amount} * 2 + 1"}}}
    describe({"metrics": {name: case[0] for name, case in cases.items()}}, {"amount": {"meta": doubled}})
    (expected,) = shop.sql(f"select {', '.join(case[1] for case in cases.values())} from orders")
    assert watched(shop.check()) == pytest.approx(dict(zip(cases, expected, strict=True)))


def test_each_filter_picks_the_rows_that_lightdash_would(shop, describe):
    cases = [
        ({"status": "paid"}, "status = 'paid'"),
        ({"status": "!paid"}, "status is distinct from 'paid'"),
        ({"status": ["open", "part_paid"]}, "status in ('open', 'part_paid')"),
        ({"status": "%aid"}, "status in ('paid', 'part_paid')"),
        ({"status": "pa%"}, "status in ('paid', 'part_paid')"),
        ({"status": "%rt%"}, "status = 'part_paid'"),
        ({"status": "!%rt%"}, "status is distinct from 'part_paid'"),
        ({"status": "part^_paid"}, "status = 'part_paid'"),
        ({"status": None}, "status is null"),
        ({"orders.status": "!null"}, "status is not null"),
        ({"status": "PAID"}, "false"),
        ({"status": "it's') or (1 = 1"}, "false"),
        ({"REGION": "NORTH"}, "region = 'north'"),
        ({"amount": ">= 90"}, "amount >= 90"),
        ({"amount": "<5"}, "amount < 5"),
        ({"amount": 7}, "amount = 7"),
        ({"amount": "!7"}, "amount <> 7"),
        ({"is_gift": True}, "is_gift"),
        ({"is_gift": "false"}, "not is_gift"),
    ]
    metrics = {f"m{number}": metric("count", "order_id", case[0]) for number, case in enumerate(cases)}
    metrics["both"] = metric("count", "order_id", {"status": "!paid"}, {"amount": "> 49"})
    conditions = [case[1] for case in cases] + ["status is distinct from 'paid' and amount > 49"]
    describe({"metrics": metrics}, {"region": {"meta": {"dimension": {"case_sensitive": False}}}})
    (expected,) = shop.sql(
        f"select {', '.join(f'count(*) filter ({each})' for each in conditions)} from orders"
    )
    assert watched(shop.check()) == dict(zip(metrics, expected, strict=True))


def test_both_places_of_meta_are_read_and_a_columns_metric_takes_its_dimension(shop, describe):
    amount = {
        "meta": {
            "dimension": {"sql": "amount + 1"},
            "metrics": {"old": {"type": "sum"}, "both": {"type": "count"}},
        },
        "config": {"meta": {"metrics": {"both": {"type": "average"}}}},
    }
    describe({"metrics": ["of another tool"]}, {"amount": amount})
    assert watched(shop.check()) == {"old": 50500, "both": 50.5}


def test_what_cannot_be_computed_or_would_show_a_row_is_left_out_and_doctor_says_why(shop, describe):
    cases = {
        "joined": (metric("sum", "${stores.size}"), "needs a join to stores"),
        "joined_filter": (metric("sum", "amount", {"stores.kind": "mall"}), "needs a join to stores"),
        "mine": (metric("count", "${ld.attr.region}"), "depends on a user attribute"),
        "chosen": (metric("sum", "amount * ${lightdash.parameters.rate}"), "depends on a parameter"),
        "running": (metric("running_total", "${revenue}"), "is a post-calculation"),
        "of_running": (metric("number", "${running} + 1"), "is a post-calculation"),
        "broken": (metric("sum", "amount +* ("), "cannot be read as one SQL expression"),
        "writes": (
            metric("number", "1); drop table orders; select (1"),
            "cannot be read as one SQL expression",
        ),
        "deep": (metric("sum", " + ".join(["amount"] * 1500) + " + sum()"), ""),
        "circle": (metric("number", "${circle} + 1"), "refers to itself"),
        "gone": (metric("sum", "${discount}"), "reads discount, which is no column"),
        "unknown": (metric("sum", "no_such_function(amount)"), "is refused by the warehouse"),
        "recent": (metric("sum", "amount", {"status": "inThePast 3 days"}), "reads the clock"),
        "odd_filter": (metric("sum", "amount", {"status": {"a": 1}}), "has a filter that cannot be read"),
        "share": (metric("number", "sum(amount) / sum(sum(amount)) over ()"), "has a subquery, a window"),
        "least": (metric("min", "amount"), "is the value of one row"),
        "most": (metric("max", "amount"), "is the value of one row"),
        "middle": (metric("median", "amount"), "is the value of one row"),
        "top": (metric("percentile", "amount", percentile=100), "is the value of one row"),
        "of_most": (metric("number", "${most} - ${revenue}"), "is the value of one row"),
        "most_by_hand": (metric("number", "max(amount) + count(*)"), "is the value of one row"),
        "top_by_hand": (metric("number", "quantile_cont(amount, 1)"), "is the value of one row"),
        "mean_salary": (metric("average", "salary"), "could show a value of salary"),
        "all_pay": (metric("sum", "pay"), "could show a value of pay"),
        "any_pay": (metric("number", "any_value(pay) + count(*)"), "is not made of counts"),
        "no_rows": (metric("number", "count(*) + unnest([])"), "is refused by the warehouse"),
        "many_columns": (metric("number", "count(columns(*))"), "is refused by the warehouse"),
        "bare": (metric("number", "${TABLE}.amount"), "is not made of counts"),
        "ignored": (metric("count", "region"), "reads region, which is under `ignore`"),
    }
    describe(
        {"metrics": REVENUE | {name: case[0] for name, case in cases.items()}}, {"pay": {"tags": ["pii"]}}
    )
    shop.configure(table={"ignore": ["region"]})
    report = shop.check()
    assert (report.outcome, watched(report)) == ("learning", {"revenue": 49500})
    *reasons, total = notes(shop)
    assert total == f"checks watch 1 of {len(cases) + 1} metrics"
    for name, (_, reason) in cases.items():
        (note,) = [note for note in reasons if name in note.rpartition(": ")[2].rstrip(".").split(", ")]
        assert note.startswith(f"Left out, as it {reason}")


def test_a_metric_that_breaks_on_the_rows_or_is_of_one_row_is_skipped(shop, describe):
    metrics = {
        "bad_cast": metric("sum", "cast(status as int)"),
        "overflow": metric("sum", "order_id * 9223372036854775807"),
        "of_one": metric("sum", "amount", {"order_id": 77}),
        "of_one_by_hand": metric("sum", "case when order_id = 77 then amount else 0 end"),
        "of_none": metric("average", "amount", {"status": "lost"}),
        "by_zero": metric("number", "count(*) / (count(*) - 1000)"),
        "many_rows": metric("number", "unnest(range(count(*) + 1))"),
        "nul\0": metric("count", "amount"),
    }
    describe({"metrics": REVENUE | metrics})
    report = shop.check()
    assert (report.outcome, watched(report), shop.gate()) == ("learning", {"revenue": 49500}, "clear")
    (skipped,) = [result for result in report.results if result.name == "lightdash.*"]
    assert all(name in skipped.detail for name in list(metrics)[:5])


def test_a_pass_that_they_make_too_slow_is_made_without_them(shop, describe, monkeypatch):
    describe({"metrics": REVENUE})
    run = Warehouse.run

    def slow_with_sums(self, sql, **options):
        if "SUM(" in sql and "1 = 0" not in sql:
            raise timed_out(1)
        return run(self, sql, **options)

    monkeypatch.setattr(Warehouse, "run", slow_with_sums)
    report = shop.check()
    assert (report.outcome, watched(report)) == ("learning", {})


def test_many_metrics_share_the_checks_one_pass_and_few_may_sort(shop, describe, queries):
    metrics = {f"d{n}": metric("count_distinct", "order_id", {"amount": f"> {n}"}) for n in range(20)}
    metrics |= {f"s{n}": metric("sum", "amount", {"amount": f"> {n % 25}"}) for n in range(80)}
    describe({"metrics": metrics})
    names = watched(shop.check())
    assert (len(names), sum(name.startswith("d") for name in names)) == (50, 4)
    (only_pass,) = [sql for sql in queries if 'FROM "shop"."main"."orders"' in sql and "1 = 0" not in sql]
    assert only_pass.count('SUM(CASE WHEN "amount" >') == 25


@pytest.mark.parametrize(
    ("top", "table", "outcome", "gate"),
    [
        ({}, {}, "warn", "clear"),
        ({"lightdash_metrics": "fail"}, {}, "fail", "held"),
        ({"lightdash_metrics": "fail"}, {"lightdash_metrics": False}, "pass", "clear"),
    ],
)
def test_a_moved_metric_only_warns_unless_a_setting_says_otherwise(shop, describe, top, table, outcome, gate):
    describe({"metrics": REVENUE})
    shop.configure(table=table, **top)
    assert shop.run_days(8).outcome == "pass"
    shop.sql(CENTS)
    assert (shop.check().outcome, shop.gate()) == (outcome, gate)


def test_a_table_that_passed_still_passes_until_a_new_metric_clearly_moves(shop, describe):
    describe()
    before = shop.run_days(8)
    describe({"metrics": REVENUE})
    reports = [shop.run_days(1) for _ in range(8)]
    shop.sql("update orders set amount = amount + 7")  # Over half of the way to the edge of the band.
    reports.append(shop.run_days(1))
    assert {(report.outcome, report.score) for report in reports} == {("pass", before.score)}
    shop.sql(CENTS)
    outcomes = [shop.run_days(1).outcome for _ in range(6)]
    assert (outcomes[0], outcomes[-1]) == ("warn", "pass")
    assert not dw_core.list_incidents(shop.project, open_only=False)


def test_diagnosis_follows_a_failed_metric_as_it_does_one_in_dw_yml(shop, describe):
    sql = 'select sum(amount) as amount from "shop"."main"."orders" group by order_id % 10'
    shop.sql(f"create view sales as {sql}")
    sales = model("sales", "orders", compiled_code=sql, meta={"metrics": REVENUE})
    describe({}, {}, sales, resource_type="source", source_name="erp")
    shop.configure(lightdash_metrics="fail")
    for _ in range(7):
        shop.check("sales")
        shop.wait(days=1)
    shop.sql("insert into orders from orders")
    diagnosis = shop.incident(shop.check("sales").incident).diagnosis
    assert [(each.kind, each.table) for each in diagnosis.findings] == [("source_duplicates", "main.orders")]


def test_a_failed_metric_that_can_no_longer_be_computed_is_no_proof(shop, describe):
    describe({"metrics": {"mean": metric("average", "amount", {"region": "north"})}})
    shop.configure(table={"lightdash_metrics": "fail", "null_rate": {"severity": "warn"}})
    shop.run_days(8)
    shop.sql(CENTS)
    incident = shop.check().incident
    shop.sql(LOST_REGIONS.replace("% 4", "% 2"))
    shop.wait(hours=1)
    shop.check()
    shop.decide(incident)
    dw_core.verify(shop.project, incident)
    assert shop.gate() == "held"
