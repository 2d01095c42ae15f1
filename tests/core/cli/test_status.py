import json

from dw_core.workflows.reading.status import overview


def test_status_shows_holds_decisions_scores_and_learning(shop):
    assert "main.orders  -         -      never" in shop.dw("status").out
    shop.break_orders()
    shown = shop.dw("status").out
    assert "Holds: 1. Waiting for a decision: 1." in shown
    assert "INC-1  main.orders, holding sales_report" in shown
    assert "unique order_id; 6 series still learning" in shown
    (table,) = json.loads(shop.dw("status", "--json").out)["tables"]
    assert (table["outcome"], table["score"]) == ("fail", 50)


def test_l1_adds_up_what_would_have_been_held_and_counts_overlaps_once(shop):
    reads = {"board": {"reads": ["main.orders", "main.stores"]}}
    shop.configure(domain={"autonomy": "L1"}, consumers=reads)
    shop.break_orders()
    shop.wait(hours=2)
    shop.sql("delete from stores")
    shop.check("stores")
    shop.wait(hours=1)
    shop.build()
    shop.check()
    shop.wait(hours=4)
    (held,) = overview(shop.project).would_have_held
    assert (held.name, held.incidents, held.hours) == ("board", ("INC-1", "INC-2"), 7)
    assert "Nothing is held." in shop.dw("status").out
