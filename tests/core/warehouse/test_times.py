"""Times that are kept as text or numbers, on each engine."""

from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest
from sqlglot import exp

import dw_core
from dw_core.checks.results import Window
from dw_core.warehouse.measure.times import TimeColumn
from dw_core.workflows.operating.backtest import BacktestOptions, backtest

OSLO = ZoneInfo("Europe/Oslo")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc)


def fill(site, column_type, values, table="t"):
    rows = ", ".join(f"({number}, {exp.convert(value).sql()})" for number, value in enumerate(values))
    site.sql(
        f"create table shop.{table} (n int, sent {column_type})", f"insert into shop.{table} values {rows}"
    )


def read_back(site, window, format=None, table="t"):
    """Each row's time, and the numbers of the rows in the window."""
    with site.open() as warehouse:
        relation = warehouse.describe(f"shop.{table}")
        time = TimeColumn.of(warehouse, relation, "sent", format, OSLO)
        rows = warehouse.query(exp.select("n", time.is_time(), time.expression).from_(relation.table()))
        inside = warehouse.query(exp.select("n").from_(relation.table()).where(time.within(window)))
    times = [time.read(value) if is_time else None for _, is_time, value in sorted(rows)]
    return times, sorted(number for (number,) in inside)


def test_iso_text_is_read_in_all_its_forms_and_other_text_is_no_time(site):
    seven_pm = [
        "2026-05-05T19:00:00Z",
        "2026-05-05t19:00z",
        "2026-05-05 19:00:00.123456789+00",
        "2026-05-06T00:30:00+05:30",
        "2026-05-05T12:00:00-0700",
        "2026-05-05 21:00:00 +02:00",
        "2026-05-05 19:00:00 UTC",
        "2026-05-05 21:00:00",
        "2026-05-05T21:00",
    ]
    others = {"2026-05-05": utc("2026-05-04 22:00"), "2024-02-29T12:00:00": utc("2024-02-29 11:00")}
    no_times = ["", "n/a", "now", "05/05/2026", "2026-02-29", "2026-04-31", "2026-05-05T25:00:00Z", None]
    fill(site, "text", [*seven_pm, *others, *no_times])
    times, inside = read_back(site, Window(utc("2026-05-05 19:00"), utc("2026-05-05 20:00")))
    assert times == [utc("2026-05-05 19:00")] * 9 + list(others.values()) + [None] * 8
    assert inside == list(range(10))


def test_numbers_are_read_by_their_format(site):
    start, end = utc("2026-05-04 22:00"), utc("2026-05-05 22:00")
    seconds = [int(start.timestamp()) - 1, int(start.timestamp()), int(end.timestamp())]
    by_format = {
        "epoch_seconds": seconds,
        "epoch_millis": [each * 1000 for each in seconds],
        "yyyymmdd": [20260504, 20260505, 20260506],
    }
    for format, numbers in by_format.items():
        for index, column_type in enumerate(("bigint", "decimal(18, 3)", "double", "text")):
            values = [*map(str, numbers), "n/a"] if column_type == "text" else [*numbers, None]
            fill(site, column_type, values, f"{format}{index}")
            times, inside = read_back(site, Window(start, end), format, f"{format}{index}")
            assert (times[1:], inside) == ([start, end, None], [1]), (format, column_type)


def freshness(site, table="t", options=None, **settings):
    """The outcome, the age in hours and the detail of a check at 06:00 on Monday 2 March."""
    declared = {"freshness": {"column": "sent", "max_age": "24h", **settings}}
    report = site.check(f"shop.{table}", declared, **(options or {}))
    (result,) = [result for result in report.results if result.check == "freshness"]
    return result.outcome, result.value and result.value / 3600, result.detail


def test_the_age_leaves_out_future_rows_and_values_that_are_no_times(site):
    fill(site, "timestamp", ["2026-02-28 06:00:00", "2099-01-01 00:00:00"], "stale")
    assert freshness(site, "stale") == ("fail", 48, "1 row in the future; check the column's values")
    fill(site, "text", ["2026-03-02T05:00:00Z", "2026-03-02T09:00:00+09:00", "n/a"], "iso")
    assert freshness(site, "iso") == ("pass", 1, "1 value could not be read as a time")
    fill(site, "bigint", [20260228, 20260231, 99999999, 0], "compact")
    assert freshness(site, "compact", format="yyyymmdd")[:2] == ("fail", 30)


@pytest.mark.parametrize(
    ("column_type", "values", "format", "expected"),
    [
        ("text", ["2026-03-01", "2026-02-27"], None, ("pass", 6)),
        ("text", ["2026-03-01T00:00:00Z", "2026-02-27"], None, ("fail", 30)),
        ("text", ["2026-03-02 05:00:00", "2099-01-01"], None, ("warn", 1)),
        ("text", ["20260301", "soon"], "yyyymmdd", ("pass", 6)),
        ("text", ["1772427600000", ""], "epoch_millis", ("pass", 1)),
        ("int", [1772427600], "epoch_seconds", ("pass", 1)),
        ("int", [1772427600], "epoch_millis", ("fail", pytest.approx(491850, abs=1))),
        ("bigint", [1772427600000], "epoch_seconds", ("fail", None)),
        ("double", ["1772427600", "nan", "inf"], "epoch_seconds", ("warn", 1)),
        ("timestamp", ["2026-03-02 06:00:30", "2026-02-01 00:00:00"], None, ("pass", 0)),
        ("timestamp", ["2026-03-02 09:00:00"], None, ("warn", None)),
        ("timestamp", ["2099-01-01 00:00:00"], None, ("fail", None)),
        ("date", ["2026-02-28", "infinity"], None, ("fail", 30)),
        ("text", [None], None, ("fail", None)),
    ],
)
def test_the_age_of_each_kind_of_column(on_duckdb, column_type, values, format, expected):
    fill(on_duckdb, column_type, values)
    assert freshness(on_duckdb, format=format)[:2] == expected


@pytest.mark.parametrize(("column_type", "value"), [("bigint", 1772427600), ("text", "1772427600")])
def test_numbers_with_no_format_get_an_error_that_names_it(on_duckdb, column_type, value):
    fill(on_duckdb, column_type, [value])
    outcome, _, detail = freshness(on_duckdb)
    assert outcome == "error"
    assert "`format`" in detail


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2026-02-09 23:00:00", "2026-02-20 00:00:00"], ("pass", 1)),
        (["2026-02-07 00:00:00", "2026-02-20 00:00:00"], ("fail", 72)),
        (["2026-02-07 00:00:00", "2026-02-10 02:00:00"], ("warn", -2)),
        (["2026-02-07 00:00:00", "2026-03-02 05:00:00"], ("pass", 0)),
    ],
)
def test_in_a_backfill_rows_after_the_logical_time_are_not_in_the_future(on_duckdb, values, expected):
    fill(on_duckdb, "timestamp", values)
    assert freshness(on_duckdb, options={"at": utc("2026-02-10 00:00")})[:2] == expected


def test_a_window_on_numbers_compares_the_bare_column(on_duckdb):
    fill(on_duckdb, "bigint", [1])
    with on_duckdb.open() as warehouse:
        time = TimeColumn.of(warehouse, warehouse.describe("shop.t"), "sent", "epoch_millis", OSLO)
    day = Window(utc("2026-03-01 00:00"), utc("2026-03-02 00:00"))
    assert time.within(day).sql() == '"sent" >= 1772323200000 AND "sent" < 1772409600000'


def test_a_delay_moves_a_run_s_window_but_not_one_that_is_given_alone(on_duckdb):
    fill(on_duckdb, "date", ["2026-02-27", "2026-02-28"])
    settings = {"window": {"column": "sent", "delay": "1d"}}
    saturday = Window(utc("2026-02-28 00:00"), utc("2026-03-01 00:00"))
    sunday = Window(saturday.end, utc("2026-03-02 00:00"))
    for options in ({}, {"window": saturday}, {"window": sunday, "at": sunday.end}):
        report = on_duckdb.check("shop.t", settings, **options)
        assert (report.window, report.at.date(), report.incident) == (saturday, sunday.end.date(), None)


@pytest.mark.parametrize(
    ("value", "format"),
    [
        ("strftime(t, '%Y-%m-%dT%H:%M:%SZ')", None),
        ("epoch_ms(t)", "epoch_millis"),
        ("strftime(t, '%Y%m%d')::int", "yyyymmdd"),
    ],
)
def test_a_backtest_cuts_text_and_numbers_into_the_months_that_are_due(on_duckdb, value, format):
    days = "range(timestamp '2024-01-01', timestamp '2026-03-02', interval 1 day) days(t)"
    on_duckdb.native(f"create table shop.t as select {value} as sent from {days}")
    window = {"column": "sent", "format": format, "length": "1 month", "delay": "3d"}
    with on_duckdb.project({"shop.t": {"window": window}}) as project:
        history = backtest(project, BacktestOptions("shop.t")).history
    assert history.unit == "month"
    assert [period.profile.rows for period in history.periods[:4]] == [31, 29, 31, 30]
    assert (history.periods[-1].start, history.periods[-1].at) == (utc("2026-01-01"), utc("2026-02-04"))


def test_verification_repeats_a_delayed_window_without_moving_it_again(on_duckdb):
    fill(on_duckdb, "text", ["2026-02-27T12:00:00Z"])
    tables = {"shop.t": {"window": {"column": "sent", "delay": "1d"}}}
    with on_duckdb.project(tables, domains={"default": {"autonomy": "L2"}}) as project:
        report = dw_core.check(project, "shop.t")
        assert (report.outcome, report.window.start) == ("fail", utc("2026-02-28"))
        dw_core.decide(project, report.incident, "approve", dw_core.Person("owner"))
        on_duckdb.sql("insert into shop.t values (1, '2026-02-28T12:00:00Z')")
        assert dw_core.verify(project, report.incident).closed


def test_a_backtest_puts_text_in_the_day_that_its_offset_gives(site):
    fill(site, "text", ["2026-02-27T12:00:00Z", "2026-02-27T23:30:00-02:00", "2026-02-28", "n/a"])
    options = BacktestOptions("shop.t", start=utc("2026-02-26"))
    with site.project({"shop.t": {"window": "sent"}}) as project:
        periods = backtest(project, options).history.periods
    assert [period.profile.rows for period in periods] == [1, 2]
