"""Diagnosis and verification where times are text or numbers, and where windows are delayed."""

from datetime import timedelta

import pytest

from tests.support.dbt_pipeline import Pipeline, causes

pytestmark = pytest.mark.slow
KINDS = [
    ("t", None),
    ("strftime(t, '%Y-%m-%dT%H:%M:%SZ')", None),
    ("epoch_ms(t)", "epoch_millis"),
    ("epoch(t)::bigint::text", "epoch_seconds"),
    ("strftime(t, '%Y%m%d')::int", "yyyymmdd"),
]


@pytest.mark.parametrize(("value", "format"), KINDS)
def test_a_row_in_the_future_does_not_hide_where_a_delay_begins(tmp_path, value, format):
    def rows(batch, day):
        return f"select {batch} as batch, {value} as sent from (select timestamp '{day}' as t)"

    with Pipeline(tmp_path) as p:
        p.source("events", f"{rows(1, '2026-03-02')} union all {rows(1, '2099-01-01')}")
        p.model("first", "select * from @events where batch = 1")
        p.model("mart", "select * from @first")
        p.good_days("mart", freshness={"column": "sent", "format": format, "max_age": "2d"})
        p.now += timedelta(days=5)
        diagnosis = p.diagnosis("mart", f"insert into raw.events {rows(2, '2026-03-08')}")
    assert causes(diagnosis) == [("stale", "main.first")]


@pytest.mark.parametrize(("value", "format"), KINDS)
def test_a_short_load_in_a_delayed_window_is_followed_to_its_source(tmp_path, value, format):
    times = "range(timestamp '2026-02-01', timestamp '2026-04-01', interval 5 minute) times(t)"
    with Pipeline(tmp_path) as p:
        p.source("events", f"select t as made_at, {value} as sent from {times}")
        p.model("mart", "select * from @events")
        p.good_days("mart", days=8, window={"column": "sent", "format": format, "delay": "2d"})
        short = f"made_at::date between '{p.now.date() - timedelta(days=3)}' and '{p.now.date()}'"
        diagnosis = p.diagnosis("mart", f"delete from raw.events where {short} and hour(made_at) > 3")
    (finding,) = diagnosis.findings
    assert finding.table == "raw.events"
    assert "48 rows" in finding.summary
