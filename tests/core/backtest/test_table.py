"""A history rebuilt from a table's own rows."""

import json
from datetime import datetime, timedelta, timezone

import pytest

import dw_core
from dw_core.workflows.operating.backtest import BacktestOptions, backtest, forget

DAILY = {"window": {"column": "made_at", "length": "1d"}}
TO = ("--to", "2026-03-02T06:00")
ON_THE_20TH = "made_at::date = '2026-02-20'"


@pytest.fixture
def shop(shop):
    """Sixty days, up to the clock, of about 200 orders."""
    shop.sql(
        "create or replace table orders as select d.range * 1000 + n.range as order_id,"
        " ['north', 'south'][n.range % 2 + 1] as region, 10 as amount,"
        " timestamp '2026-01-01' + to_days(d.range::int) + to_minutes(n.range * 6) as made_at"
        " from range(60) d, range(210) n where n.range < 195 + d.range * 7 % 11"
    )
    return shop


def run(shop, **options):
    return backtest(shop.project, BacktestOptions("orders", **options))


def held(found):
    return [(found.when(h.checks[0], h.checks[-1]), [r.label for r in h.reasons]) for h in found.replay.holds]


def load(shop, rows):
    shop.sql(f"insert into orders select -1 - range, 'north', 10, '2026-03-02 12:00' from range({rows})")
    shop.wait(days=1)


@pytest.mark.parametrize("settings", [{}, DAILY], ids=["whole", "window"])
def test_a_healthy_past_has_no_hold(shop, settings):
    shop.configure(table=settings)
    assert run(shop).headline.startswith("Nothing would have been held in the 53 days")


def test_a_bad_day_is_held_and_nothing_is_stored(shop):
    shop.configure(table=DAILY)
    shop.sql(f"update orders set region = null where {ON_THE_20TH} and order_id % 3 = 0")
    shown = shop.dw("backtest", "orders", *TO)
    assert shown.status == 0
    assert "1 hold, covering 1 of the 53 days judged." in shown.out
    assert "2026-02-20\n    null_rate region is 3" in shown.out
    assert "A hold stops\n  sales_report" in shown.out
    assert (shop.gate(), shop.check().outcome) == ("clear", "learning")


def test_a_period_is_judged_only_on_those_before_it(shop):
    def points(*options):
        rows = json.loads(shop.dw("backtest", "orders", "--json", *options).out)["series"][0]
        return rows["points"][:40]

    before = points(*TO)
    shop.sql("delete from orders where made_at > '2026-02-15' and order_id % 2 = 0")
    assert points(*TO) == before
    assert before[-1]["outcome"] == "pass"


def test_a_lasting_shift_is_one_hold_that_ends_as_accepted(shop):
    shop.configure(table=DAILY)
    shop.sql("delete from orders where made_at >= '2026-02-15' and order_id % 1000 >= 60")
    found = run(shop)
    assert held(found) == [("2026-02-15 to 2026-02-17", ["row_count"])]
    assert "taken as accepted" in found.notes[-1]


def test_a_day_with_no_rows_is_held_and_the_remedy_is_named(shop):
    shop.configure(table=DAILY)
    shop.sql(f"delete from orders where {ON_THE_20TH}")
    found = run(shop)
    assert held(found) == [("2026-02-20", ["row_count"])]
    assert "allow_empty" in found.notes[-1]


@pytest.mark.parametrize("settings", [{}, DAILY], ids=["whole", "window"])
@pytest.mark.parametrize(("rows", "outcome"), [(200, "pass"), (20, "fail")])
def test_a_kept_history_judges_the_first_check(shop, settings, rows, outcome):
    shop.configure(table=settings)
    assert run(shop, keep=True).keeping.values == 60 * 5
    load(shop, rows)
    assert next(r.outcome for r in shop.check().results if r.check == "row_count") == outcome


def test_a_kept_history_is_no_recent_check_and_can_be_forgotten(shop):
    run(shop, keep=True)
    run(shop, keep=True)
    assert shop.gate(checked_within=timedelta(days=2)) != "clear"
    assert forget(shop.project, "orders") == 60 * 5
    assert shop.check().outcome == "learning"
    assert shop.dw("audit", "--verify").status == 0


def test_keeping_stops_short_of_what_real_checks_saw(shop):
    shop.configure(table=DAILY)
    first = datetime(2026, 2, 25, 6, tzinfo=timezone.utc)
    shop.check(at=first)
    kept = run(shop, keep=True).keeping
    assert max(at for past in kept.pasts.values() for at, _ in past.points) < first - timedelta(days=1)


def test_a_history_that_real_checks_contradict_is_not_kept(shop):
    shop.sql("create table everything as from orders")
    for day in (10, 11, 12):
        shop.sql(f"create or replace table orders as from everything where made_at::date = '2026-02-{day}'")
        shop.check(at=datetime(2026, 2, day + 1, 6, tzinfo=timezone.utc))
    shop.sql("create or replace table orders as from everything")
    assert "row count is in doubt" in run(shop, keep=True).keeping.refusal


def test_a_time_that_changes_with_its_row_is_kept_only_on_the_user_s_word(shop):
    shop.sql("alter table orders rename made_at to updated_at")
    refused = shop.dw("backtest", "orders", "--keep", *TO)
    assert (refused.status, "--time-column updated_at" in refused.err) == (2, True)
    assert run(shop, keep=True, time_column="updated_at").keeping.values


def test_history_cannot_be_changed_under_an_open_incident(shop):
    shop.configure(table={"row_count": {"max": 5}})
    shop.check()
    for attempt in (lambda: run(shop, keep=True), lambda: forget(shop.project, "orders")):
        with pytest.raises(dw_core.DwError, match="End INC-1 first"):
            attempt()


def test_a_metric_that_cannot_be_rebuilt_is_named_and_the_rest_go_on(shop):
    metrics = {
        "kinds": {"expr": "count(distinct region)"},
        "whole": {"sql": "select 1"},
        "today": {"expr": "count(*)", "filter": "made_at > current_date"},
        "broken": {"expr": "sum(no_such_column)"},
        "revenue": {"expr": "sum(amount)"},
    }
    shop.configure(table={"metrics": metrics})
    found = run(shop)
    assert {key.subject for key in found.series if key.check == "metric"} == {"revenue"}
    assert sum(" is left out: " in note for note in found.notes) == 4


def test_days_follow_the_local_clock_when_it_changes(shop):
    shop.configure(timezone="America/New_York", table=DAILY)
    shop.sql(
        "create or replace table orders as select timestamptz '2026-03-06 05:00:00+00' + to_hours(range)"
        " as made_at from range(96)"
    )
    shop.wait(days=8)
    assert [period.profile.rows for period in run(shop).history.periods] == [24, 24, 23, 24]


def test_the_report_draws_the_failure_and_keeps_labels_as_text(shop):
    shop.configure(table={**DAILY, "metrics": {"orders": {"expr": "count(*)", "by": "region"}}})
    shop.sql(
        "update orders set region = '<script>north' where region = 'north'",
        f"delete from orders where {ON_THE_20TH} and region <> 'south'",
    )
    assert shop.dw("backtest", "orders", "--html", "report.html", *TO).status == 0
    page = (shop.folder / "report.html").read_text()
    assert ("&lt;script&gt;north" in page, "<script" in page, page.count("<svg") >= 3) == (True, False, True)


@pytest.mark.parametrize(
    ("sql", "options", "remedy"),
    [
        ("alter table orders drop made_at", (), "--csv"),
        ("alter table orders add paid_at date; update orders set made_at = null", (), "--time-column"),
        ("select 1", ("--time-column", "amount"), "neither dates nor timestamps"),
        ("select 1", ("--time-column", "made"), "made_at"),
        ("alter table orders alter made_at type date", ("--every", "1h"), "--every 1d"),
        ("select 1", ("--every", "7h"), "divide a day"),
        ("select 1", ("--from", "2026-04-01"), "earlier time"),
        ("select 1", ("--from", "1990-01-01"), "later --from"),
        ("select 1", ("--html", "dw.yml"), "ends in .html"),
        ("delete from orders", (), "has no rows"),
    ],
)
def test_a_request_that_cannot_be_met_names_the_remedy(shop, sql, options, remedy):
    shop.sql(sql)
    refused = shop.dw("backtest", "orders", *TO, *options)
    assert (refused.status, refused.out) == (2, "")
    assert remedy in refused.err
