"""The revenue story on real Postgres, with Dagster's daemon and web server, and Chromium to approve."""

import json

import dagster as dg
import pytest

import dw_core
from dw_core.workflows.deciding.amend import amend_plan
from dw_dagster.demo.example import Example
from dw_dagster.demo.scenes import Scenes
from dw_dagster.runs import RunLog
from tests.support.browser import new_page, open_browser

pytestmark = pytest.mark.slow
INCREMENTAL = ["fct_mrr", "fct_mrr_movements"]
ANALYST = dw_core.Person("finance_analytics")


def approve_from_the_check(page, dagster, digest):
    dagster.wait_for(lambda: digest in _shown(dagster), "the check to show the plan")
    page.goto(f"{dagster.url}/assets/fct_mrr?view=checks&checkDetail=dw_checks")
    page.goto(page.get_by_role("link", name="Decide on INC-1").first.evaluate("link => link.href"))
    page.get_by_text(digest).wait_for()
    launch = page.get_by_role("button", name="Launch Run")
    page.locator(".CodeMirror").first.click()
    page.keyboard.press("Control+End")
    page.keyboard.insert_text("finance_lead")
    launch.click()
    page.wait_for_url("**/runs/*")
    return page.url.partition("/runs/")[2][:36]


def _shown(dagster):
    key = dg.AssetCheckKey(dg.AssetKey("fct_mrr"), "dw_checks")
    evaluation = dagster.instance.get_latest_asset_check_evaluation_record(key).evaluation
    return evaluation.description if evaluation else ""


def refreshes(example):
    """For each invocation that built fct_mrr in Dagster, oldest first: whether dbt had the flag."""
    files = sorted(
        example.dbt_project.glob("target/*/run_results.json"), key=lambda path: path.stat().st_mtime
    )
    results = (json.loads(path.read_text()) for path in files)
    ours = (r for r in results if "model.revenue.fct_mrr" in {each["unique_id"] for each in r["results"]})
    return [bool(each["args"].get("full_refresh")) for each in ours]


def test_duplicates_are_held_a_plain_rerun_fails_and_an_approved_full_refresh_repairs(tmp_path, postgres):
    example = Example.copy(tmp_path, postgres.database())
    with example.project() as project, (scenes := Scenes(example, project)).prepared():
        dagster = scenes.dagster

        def overstated():
            return example.value(example.story.figure_sql) - example.value(example.story.true_figure_sql)

        incident = scenes.load_bad_data()
        (build,) = dagster.runs("revenue_build")
        assert (build.is_failure, build.tags["dw/held"]) == (True, "INC-1")
        assert set(incident.tables) == {"analytics.stg_invoices", "analytics.fct_mrr"}
        assert incident.diagnosis.origins == ("raw.invoices",)
        assert list(incident.plan.full_refresh) == INCREMENTAL
        assert ("finance",) in {each.owners for each in incident.impact if each.id == "board_report"}
        assert (example.folder / "territories.csv").exists()
        assert not (example.folder / "board_report.csv").exists()

        scenes.fix(incident)
        scenes.decide(amend_plan(project, "INC-1", ANALYST, no_full_refresh=INCREMENTAL), "approve")
        incident = scenes.await_verdict(incident)
        assert (incident.state, incident.rebuilds[0].succeeded) == ("open", True)
        assert incident.verifications[-1].outcome == "fail"
        assert overstated() > 0
        assert dw_core.gate(project, "board_dashboard").status == "held"

        incident = amend_plan(project, "INC-1", ANALYST, full_refresh=INCREMENTAL)
        with open_browser() as browser:
            page = new_page(browser, viewport={"width": 1360, "height": 820})
            approval = approve_from_the_check(page, dagster, incident.plan.digest)
        assert dagster.end_of(approval).is_success
        scenes.conclude(incident)
        scenes.catch_up()

        incident = dw_core.get_incident(project, "INC-1")
        assert incident.state == "resolved"
        assert incident.decisions[-1].person == dw_core.Person("finance_lead", dw_core.Identity.SELF_ASSERTED)
        assert refreshes(example) == [False, False, True]
        assert len(dagster.runs(**{"dw/incident": "INC-1"})) == 2
        assert overstated() == 0
        assert scenes.delivered() == example.value(example.story.true_figure_sql)
        (catch_up,) = dagster.runs(**{"dw/catches_up": "true"})
        assert RunLog(dagster.instance, catch_up.run_id).materialized() == {dg.AssetKey("board_report")}
        assert (example.folder / ".dw/receipts/INC-1.html").exists()
