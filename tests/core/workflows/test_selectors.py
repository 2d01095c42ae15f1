"""A selector in place of a name, for gates and for `check_all`."""

import itertools
from datetime import timedelta

import pytest

import dw_core
from dw_core.extension import GateQuestion, gate_all, is_selection
from tests.support.dbt_artifacts import MARTS, add_dbt, run_dbt

RECENT = {"checked_within": timedelta(hours=1)}


@pytest.fixture
def shop(shop):
    return add_dbt(shop)


def break_build(shop):
    run_dbt(shop, orders="error", totals="skipped")
    dw_core.import_dbt_results(shop.project, shop.folder / "run_results.json")


@pytest.mark.parametrize("selector", [MARTS, "marts", "+totals", "main.t*", "regions totals"])
def test_a_gate_is_clear_only_if_every_selected_table_is(shop, selector):
    assert dw_core.gate(shop.project, selector).message == f"{selector} is clear."
    shop.sql("delete from totals")
    shop.check("totals")
    assert (shop.gate(selector), shop.gate("path:models", exclude="totals")) == ("held", "clear")
    assert (shop.dw("gate", selector).status, shop.dw("gate", MARTS, "--exclude", "totals").status) == (1, 0)


@pytest.mark.parametrize(
    ("selector", "exclude"),
    [("tag:none", None), ("zz_*", None), (MARTS, "marts"), (MARTS, "ttals"), ("", None)],
)
def test_a_selection_of_nothing_is_never_clear(shop, selector, exclude):
    with pytest.raises(dw_core.DwError):
        shop.gate(selector, exclude=exclude)
    (answer,) = gate_all(shop.project, [GateQuestion(selector, exclude=exclude)])
    assert isinstance(answer, dw_core.DwError)


def test_a_known_name_that_looks_like_a_selector_is_a_name(shop):
    shop.configure(consumers={"Board: weekly, EMEA": {"reads": "main.orders"}, "marts": {"reads": "regions"}})
    shop.break_orders()
    assert (shop.gate("Board: weekly, EMEA"), shop.gate("marts")) == ("held", "clear")
    assert [is_selection(shop.project, text) for text in ("marts", "lookups", "main.new")] == [
        False,
        True,
        False,
    ]


def test_a_recent_check_is_asked_of_each_table_even_one_that_only_the_warehouse_knows(shop):
    dw_core.check_all(shop.project, "main.t*")
    assert (shop.gate("main.t*", **RECENT), shop.gate(MARTS, **RECENT)) == ("clear", "unknown")
    shop.sql("create table taxes as select 1 as rate")
    assert shop.gate("main.t*", **RECENT) == "unknown"


def test_a_gate_on_known_tables_needs_no_warehouse(shop):
    shop.check()
    (shop.folder / "shop.duckdb").unlink()
    assert shop.gate("main.*") == shop.gate("marts") == "clear"


def test_a_selection_may_be_built_while_it_waits_only_for_its_own_build(shop):
    break_build(shop)
    assert (shop.gate(MARTS, to_build=True), shop.gate("totals regions", to_build=True)) == (
        "clear",
        "unknown",
    )
    shop.break_orders()
    assert (shop.gate(MARTS, to_build=True), shop.gate("orders regions", to_build=True)) == ("held", "clear")


def test_gate_all_agrees_with_gate(shop):
    names = [(MARTS, None), ("marts", "totals"), ("main.*", None), ("totals regions", None)]
    questions = [
        GateQuestion(name, exclude=exclude, to_build=to_build, **limit)
        for (name, exclude), to_build, limit in itertools.product(names, (False, True), ({}, RECENT))
    ]
    for change in (lambda: None, lambda: break_build(shop), shop.break_orders):
        change()
        assert gate_all(shop.project, questions) == [dw_core.gate(shop.project, **vars(q)) for q in questions]


def test_one_table_that_cannot_be_checked_leaves_the_others_their_reports(shop):
    shop.sql("drop table orders")
    first, second = dw_core.check_all(shop.project, MARTS, declared={"columns": {"total": {"min": 2}}})
    assert (first.table, first.outcome, second.outcome, first.at) == (
        "main.orders",
        "error",
        "fail",
        second.at,
    )
