"""How much history is read, and what pruning leaves."""

from datetime import timedelta

import pytest

import dw_core
from dw_core import Outcome, Result
from dw_core.checks.results import OWN_CHECKS, RECORDED, Run, Series
from dw_core.store import observations, runs, schema, tables
from dw_core.workflows.operating.prune import prune
from tests.support.shop import START

pytestmark = pytest.mark.slow
DAY = timedelta(days=1)
ROWS, NULLS = Series("row_count"), Series("null_rate", "region")


def fill(shop, days_ago, *results):
    results = results or (Result("row_count", Outcome.PASS, 1000),)
    with shop.project.store.write() as connection:
        number = tables.register(connection, "main.orders", "main.orders")
        for ago in days_ago:
            run = Run("main.orders", START - ago * DAY, START, results, results[0].series.source)
            observations.save(connection, number, run)
            runs.save(connection, run)


def history(shop, source=OWN_CHECKS):
    with shop.project.store.read() as connection:
        return observations.history(connection, "main.orders", source, shop.now)


def rows_of(shop, *names):
    with shop.project.store.read() as connection:
        return [connection.execute(getattr(schema, name).select()).all() for name in names]


def test_old_history_is_not_read(shop):
    fill(shop, range(200, 0, -1))
    assert len(history(shop)[ROWS].points) == 99


def test_a_long_fault_neither_hides_the_healthy_runs_nor_is_read_whole(shop, monkeypatch):
    monkeypatch.setattr(observations, "MOST_POINTS", 0)
    monkeypatch.setattr(observations, "FEWEST_RUNS_OF_MANY", 40)
    nulls = Result("null_rate", Outcome.PASS, 0.0, "region")
    fill(shop, range(200, 150, -1), Result("row_count", Outcome.PASS, 1000), nulls)
    fill(shop, range(150, 0, -1), Result("row_count", Outcome.FAIL, 10), nulls)
    found = history(shop)
    assert (len(found[ROWS].points), len(found[NULLS].points)) == (50, 80)


def test_the_history_that_is_read_does_not_grow_with_the_number_of_segments(shop):
    segments = [Result("metric", Outcome.PASS, 5, name="revenue", segment=str(store)) for store in range(560)]
    total = Result("metric", Outcome.PASS, 5, name="revenue")
    fill(shop, [hour / 24 for hour in range(420, 0, -1)], total, *segments)
    found = history(shop)
    assert (len(found[total.series].points), len(found[segments[0].series].points)) == (420, 360)


def test_pruning_keeps_what_baselines_need_and_every_record(shop, store_url):
    shop.configure(store=store_url)
    monthly = Result("metric", Outcome.PASS, 5, name="monthly", definition=RECORDED)
    fill(shop, range(300, 0, -30), monthly)
    fill(shop, [201], Result("metric", Outcome.PASS, 5, name="long_gone"))
    fill(shop, range(200, 0, -1))
    shop.build(rows=100)
    incident = shop.check().incident
    before = (
        history(shop),
        history(shop, monthly.series.source),
        rows_of(shop, "incidents", "events", "holds"),
    )

    assert prune(shop.project, 150 * DAY).observations == 51
    assert prune(shop.project, DAY).observations == 51
    assert (
        history(shop),
        history(shop, monthly.series.source),
        rows_of(shop, "incidents", "events", "holds"),
    ) == before
    assert "long_gone" not in str(rows_of(shop, "series"))
    assert shop.dw("prune", "--older-than", "1d").out == "Deleted 0 observations and 0 runs.\n"

    shop.build()
    shop.decide(incident)
    assert dw_core.verify(shop.project, incident).state == "resolved"
