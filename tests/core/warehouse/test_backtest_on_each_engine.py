"""The one grouped query of a backtest gives what a check of each period would have measured."""

from datetime import datetime, timezone

import pytest

import dw_core
from dw_core.checks.results import Series
from dw_core.workflows.operating.backtest import BacktestOptions, backtest

ROWS = [
    "(1, 'north', 5, timestamp '2026-02-26 00:00:00')",
    "(2, null, 8, timestamp '2026-02-26 23:59:59')",
    "(3, 'south', null, timestamp '2026-02-28 12:00:00')",
    "(4, 'north', 2, timestamp '2026-03-01 12:00:00')",
    "(5, 'south', 4, timestamp '2026-03-01 13:00:00')",
]
METRICS = {
    "revenue": {"expr": "sum(amount)", "by": "region"},
    "mean": {"expr": "avg(amount)"},
    "large": {"expr": "count(*)", "filter": "amount > 4"},
}
MEASURED = ("row_count", "null_rate", "metric")


def values(results):
    return {r.label.lower(): r.value for r in results if r.check in MEASURED and r.value}


@pytest.mark.parametrize("window", [None, {"column": "made_at", "length": "1d"}], ids=["whole", "window"])
def test_the_newest_period_has_the_values_of_a_live_check(site, window):
    site.sql(
        "create table shop.orders (id int, region text, amount int, made_at timestamp)",
        f"insert into shop.orders values {', '.join(ROWS)}",
    )
    with site.project({"shop.orders": {"metrics": METRICS, "window": window}}) as project:
        found = backtest(
            project, BacktestOptions("shop.orders", start=datetime(2026, 2, 20, tzinfo=timezone.utc))
        )
        live = dw_core.check(project, "shop.orders")
    assert [period.profile.rows for period in found.history.periods] == (
        [2, 0, 1, 2] if window else [2, 2, 3, 5]
    )
    assert [note.split()[0] for note in found.history.notes] == ([] if window else ["`old_rows`"])
    new_rows = found.series[Series("new_rows")]
    assert [result.value for _, result in new_rows] == ([2, 1, 2] if window else [2, 0, 1, 2])
    assert values(found.replay.checks[-1].results) == pytest.approx(values(live.results))
