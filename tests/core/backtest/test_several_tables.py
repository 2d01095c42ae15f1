import json

import pytest

UNTIL = ("--to", "2026-03-02")


@pytest.fixture
def shop(shop):
    for table in ("fct_sales", "fct_refunds"):
        shop.sql(
            f"create table {table} as select timestamp '2026-02-18' + to_hours(range) as made_at"
            " from range(12 * 24)"
        )
    shop.configure(values="off")
    return shop


def test_a_pattern_replays_keeps_and_forgets_each_table(shop):
    done = shop.dw("backtest", "main.fct_*", "--keep", "--json", "--html", "past.html", *UNTIL)
    found = json.loads(done.out)
    assert (done.status, found["problems"]) == (0, [])
    assert [table["table"] for table in found["tables"]] == ["main.fct_refunds", "main.fct_sales"]
    assert "main.fct_sales" in (shop.folder / "past.main.fct_sales.html").read_text()
    kept = sum(table["kept"]["values"] for table in found["tables"])
    assert kept
    assert json.loads(shop.dw("backtest", "main.fct_*", "--forget", "--json").out) == {"forgotten": kept}


def test_a_table_that_cannot_be_replayed_stops_no_other(shop):
    done = shop.dw("backtest", "main.stores", "main.fct_*", "--exclude", "main.fct_refunds", *UNTIL)
    assert done.status == 2
    assert "Tables replayed: 1 of 2. Would have been held: none." in done.out
    assert done.err.startswith("dw: main.stores: ")


def test_a_selector_prints_a_list_even_of_one_and_takes_no_file(shop):
    assert len(json.loads(shop.dw("backtest", "main.fct_s*", "--json", *UNTIL).out)["tables"]) == 1
    assert "history of one table" in shop.dw("backtest", "main.fct_*", "--csv", "past.csv").err
    assert "matches nothing" in shop.dw("backtest", "main.dim_*").err
