"""One call after `dbt build`, however that ended."""

from datetime import timedelta

import pytest

import dw_core
from dw_core.runtime import checking
from tests.support.dbt_artifacts import MARTS, add_dbt, run_dbt
from tests.support.receivers import HttpReceiver

NO_RESULTS = "no results of this dbt run"


@pytest.fixture
def shop(shop):
    return add_dbt(shop)


def after_dbt(shop, select=MARTS, **options):
    return dw_core.check_dbt_run(shop.project, select, **options)


def checked(reports):
    return [report.table for report in reports if report.results[0].check not in ("dbt_test", "dbt_build")]


def test_it_checks_the_selected_tables_that_were_built_and_those_that_dbt_never_builds(shop):
    run_dbt(shop)
    assert checked(after_dbt(shop)) == ["main.orders", "main.totals"]
    run_dbt(shop, orders=None)
    assert checked(after_dbt(shop, "+totals")) == ["main.stores", "main.totals"]
    run_dbt(shop)
    assert checked(after_dbt(shop, "marts", exclude="totals")) == ["main.orders"]


def test_after_dbt_test_alone_it_checks_them_all(shop):
    run_dbt(shop, "test", orders=None, totals=None, regions=None)
    assert checked(after_dbt(shop)) == ["main.orders", "main.totals"]


def test_a_failing_test_opens_an_incident_that_holds_what_dbt_skipped(shop):
    run_dbt(shop, orders_key="fail", totals="skipped")
    reports = after_dbt(shop, dbt_failed=True)
    assert (reports[0].incident, checked(reports)) == ("INC-1", ["main.orders"])
    assert [shop.gate(name) for name in ("totals", "sales_report", "regions")] == ["held", "held", "clear"]


def test_whoever_waits_for_a_build_goes_on_only_after_its_check(shop, monkeypatch):
    run_dbt(shop, orders="error", totals="skipped", orders_key="skipped")
    assert checked(after_dbt(shop, dbt_failed=True)) == []

    seen, check_one = [], checking.check_one
    monkeypatch.setattr(checking, "check_one", lambda *given: seen.append(shop.gate()) or check_one(*given))
    run_dbt(shop)
    after_dbt(shop)
    assert (seen, shop.gate()) == (["unknown", "unknown"], "clear")


@pytest.mark.parametrize("knows", ["start", "failure", "last results"])
def test_the_results_of_an_earlier_run_are_never_a_pass(shop, knows):
    run_dbt(shop)
    if knows == "last results":
        after_dbt(shop, run_id="monday")
    shop.wait(days=1)
    options = {"start": {"since": shop.now}, "failure": {"dbt_failed": True}}.get(knows, {})
    for _ in range(2):
        with pytest.raises(dw_core.DwError, match=NO_RESULTS):
            after_dbt(shop, run_id="tuesday", **options)
    assert [shop.gate(name) for name in ("orders", "totals", "regions")] == ["unknown", "unknown", "clear"]

    run_dbt(shop)
    after_dbt(shop, run_id="tuesday")
    assert shop.gate(MARTS) == "clear"


@pytest.mark.parametrize("damage", ["missing", "cut short", "docs", "manifest too"])
def test_results_that_tell_of_no_build_make_readers_wait(shop, damage):
    run_dbt(shop)
    after_dbt(shop)
    run_dbt(shop, "generate" if damage == "docs" else "build")
    if damage == "missing":
        (shop.folder / "run_results.json").unlink()
    elif damage == "cut short":
        (shop.folder / "run_results.json").write_text('{"results": [')
    elif damage == "manifest too":
        (shop.folder / "manifest.json").rename(shop.folder / "away.json")
    with pytest.raises(dw_core.DwError, match=NO_RESULTS):
        after_dbt(shop)
    assert {hold.table for hold in dw_core.list_holds(shop.project)} == {"main.orders", "main.totals"}


def test_results_that_turn_up_end_the_wait(shop):
    began = shop.now
    run_dbt(shop)
    with pytest.raises(dw_core.DwError, match="Cannot read"):
        after_dbt(shop, since=began, results=shop.folder / "elsewhere.json")
    after_dbt(shop, since=began)
    assert shop.gate() == "clear"


def test_a_run_may_take_its_own_results_again_unless_dbt_has_since_died(shop):
    began = shop.now
    run_dbt(shop)
    after_dbt(shop, since=began, run_id="monday")
    shop.wait(hours=1)
    assert checked(after_dbt(shop, since=shop.now, run_id="monday")) == ["main.orders", "main.totals"]
    with pytest.raises(dw_core.DwError, match=NO_RESULTS):
        after_dbt(shop, since=began, run_id="monday", dbt_failed=True)


def test_a_second_command_that_died_leaves_its_tables_waiting(shop):
    began = shop.now
    run_dbt(shop, totals=None)
    assert checked(after_dbt(shop, since=began, dbt_failed=True)) == ["main.orders"]
    assert (shop.gate("orders"), shop.gate("totals")) == ("clear", "unknown")


def test_a_rebuild_that_died_holds_only_what_the_next_attempt_builds(shop):
    shop.configure(domain={"rebuild": {"airflow_dag": "build"}})
    shop.decide(shop.break_orders())
    (rebuild,) = dw_core.claim_rebuilds(shop.project, "airflow")
    with pytest.raises(dw_core.DwError, match=NO_RESULTS):
        after_dbt(shop, "path:models", run_id=rebuild.run_id, dbt_failed=True)
    assert (shop.gate("totals", run_id=rebuild.run_id), shop.gate("regions")) == ("unknown", "clear")


def test_a_test_that_fails_in_a_backfill_is_not_disproved_by_an_earlier_pass(shop):
    run_dbt(shop)
    after_dbt(shop)
    run_dbt(shop, orders_key="fail")
    incident = after_dbt(shop, at=shop.now - timedelta(days=30), dbt_failed=True)[0].incident
    shop.decide(incident)
    assert dw_core.verify(shop.project, incident).state == "open"


def test_at_l1_it_holds_nothing(shop):
    shop.configure(domain={"autonomy": "L1"})
    run_dbt(shop, orders_key="fail", totals="skipped")
    assert not after_dbt(shop, dbt_failed=True)[0].enforced
    with pytest.raises(dw_core.DwError, match=NO_RESULTS):
        after_dbt(shop, dbt_failed=True)
    assert shop.gate(MARTS) == "clear"


def test_a_misspelt_selector_still_takes_in_the_failing_test(shop):
    run_dbt(shop, orders_key="fail")
    with pytest.raises(dw_core.DwError, match="matches nothing"):
        after_dbt(shop, "path:models/mrts", dbt_failed=True)
    assert shop.gate() == "held"


@pytest.mark.slow
def test_one_alert_tells_of_all_the_tables(shop):
    with HttpReceiver() as receiver:
        shop.configure(alerts={"routes": {"all": {"webhook": receiver.url}}})
        shop.sql("delete from regions")
        run_dbt(shop, orders_key="fail", totals="skipped")
        after_dbt(shop, "path:models", dbt_failed=True)
        (request,) = receiver.requests
        assert [alert["incident"] for alert in request.json["alerts"]] == ["INC-1", "INC-2"]


def test_the_command_exits_as_the_data_and_dbt_did(shop):
    def command(*options):
        return shop.dw("check-dbt", MARTS, *options)

    run_dbt(shop)
    assert [command("--run-id", "first").status for _ in range(2)] == [0, 0]
    stale = command("--dbt-status", "2")
    assert (stale.status, NO_RESULTS in stale.err) == (2, True)
    run_dbt(shop, orders_key="fail", totals="skipped")
    assert command("--dbt-status", "1").status == 1
