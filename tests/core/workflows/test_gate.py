from datetime import timedelta

import pytest

from dw_core import DwError, Project, Unreachable, gate


def test_a_known_table_that_was_never_checked_is_clear(shop):
    assert [shop.gate(name) for name in ("main.stores", "STORES", "shop.main.orders")] == ["clear"] * 3


def test_an_unknown_name_is_an_error_with_the_near_match(shop):
    with pytest.raises(DwError, match='Did you mean "sales_report"'):
        shop.gate("sales_reprt")


def test_a_consumer_that_reads_a_misspelt_table_is_never_clear(shop):
    shop.configure(consumers={"board": {"reads": "main.ordres"}})
    with pytest.raises(DwError, match=r'Did you mean "main\.orders"'):
        shop.gate("board")


@pytest.mark.parametrize("spelling", ["orders", "MAIN.Orders", '"shop"."main"."orders"'])
def test_every_spelling_of_a_table_shares_one_hold(shop, spelling):
    shop.configure(tables={}, consumers={"board": {"reads": spelling}})
    shop.build("delete from orders")
    assert shop.check(spelling).table == "main.orders"
    assert shop.gate("board") == shop.gate("main.orders") == "held"


def test_a_hold_reaches_consumers_that_another_configuration_declares(shop):
    shop.break_orders()
    other = {"consumers": {"forecast": {"reads": "main.orders"}, "agent": {"reads": "forecast"}}}
    (shop.folder / "other.yml").write_text(str(other))
    with Project.load(shop.folder / "other.yml") as project:
        assert gate(project, "agent").status == "held"


def test_after_an_error_readers_wait_until_the_check_has_run(shop):
    shop.sql("drop table orders")
    report = shop.check()
    assert (report.outcome, report.incident, report.retryable) == ("error", None, False)
    assert (shop.gate(), shop.gate("store_map")) == ("unknown", "clear")
    shop.build()
    shop.check()
    assert shop.gate() == "clear"


def test_a_gate_can_ask_for_a_recent_check(shop):
    recent = {"checked_within": timedelta(hours=2)}
    assert shop.gate(**recent) == "unknown"
    shop.check()
    assert shop.gate(**recent) == "clear"
    shop.wait(hours=3)
    assert shop.gate(**recent) == "unknown"


def test_an_unreadable_store_is_never_clear(shop):
    shop.check()
    (shop.folder / ".dw/store.db").write_text("not a database" * 100)
    with pytest.raises(Unreachable, match="Cannot use the store"):
        shop.gate()


def test_a_tables_own_failure_does_not_stop_its_next_build_but_one_upstream_does(shop):
    shop.configure(lineage={"main.orders": {"reads": "main.stores"}})
    shop.break_orders()
    assert (shop.gate("orders", to_build=True), shop.gate(to_build=True)) == ("clear", "held")
    shop.sql("delete from stores")
    shop.check("stores")
    shop.configure(lineage={})
    assert (shop.gate("orders", to_build=True), shop.gate("stores", to_build=True)) == ("held", "clear")


def test_an_approver_can_waive_a_check_that_will_never_run_but_not_an_incident(shop):
    shop.sql("drop table orders")
    shop.check()
    waive = "waive", "orders", "--reason", "retired", "--as"
    assert (shop.dw(*waive, "stranger").status, shop.gate()) == (2, "unknown")
    assert (shop.dw(*waive, "sales_lead").status, shop.gate()) == (0, "clear")
    shop.break_orders()
    assert (shop.dw(*waive, "sales_lead").status, shop.gate()) == (2, "held")
