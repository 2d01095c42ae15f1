"""Under the daemon's own code for a tick. Only tests may use these private parts of Dagster."""

import dagster as dg
import pytest
from dagster._core.definitions.selector import JobSubsetSelector
from dagster._core.execution.plan.resume_retry import ReexecutionStrategy

from tests.support.dagster_daemon import with_daemon
from tests.support.dagster_site import ShopSite
from tests.support.shop import DUPLICATES

pytestmark = pytest.mark.slow


@pytest.fixture
def daemon(shop, monkeypatch):
    with with_daemon(ShopSite(shop, checks=["orders"], interval=1), monkeypatch) as site:
        site.break_orders()
        yield site


def reexecute(site, run_id):
    """What the UI's button does: the same config and tags, and the first run as the parent."""
    parent, context = site.instance.get_run_by_id(run_id), site.workspace.create_request_context()
    location = context.get_code_location("shop")
    job = location.get_job(
        JobSubsetSelector("shop", "__repository__", parent.job_name, None, parent.asset_selection)
    )
    run = site.instance.create_reexecuted_run(
        parent_run=parent,
        request_context=context,
        code_location=location,
        remote_job=job,
        strategy=ReexecutionStrategy.ALL_STEPS,
        use_parent_run_tags=True,
    )
    site.instance.launch_run(run.run_id, context)
    return site.instance.get_run_by_id(run.run_id)


def test_crashes_and_reexecutions_add_no_rebuild_and_no_decision(daemon):
    site = daemon
    approval = site.decide("INC-1", site.incident().plan.digest)
    site.finish_steps()
    site.faults = [DUPLICATES]

    site.daemon_tick(crash_at="RUN_IDS_RESERVED")
    site.daemon_tick(crash_at="RUN_CREATED")
    for _ in range(3):
        site.daemon_tick()
    (rebuild,) = site.instance.get_runs(dg.RunsFilter(tags={"dw/incident": "INC-1"}))
    assert {key.to_user_string() for key in rebuild.asset_selection} == {"orders"}
    assert (site.incident().state, len(site.incident().verifications)) == ("open", 1)
    assert (
        "/locations/shop/jobs/dw_decide/"
        in site.shown("dw/incidents", "nothing_awaits_a_decision").description
    )

    # The plan is the same and awaits a new approval, which the old run must not give.
    assert reexecute(site, approval.run_id).is_failure
    site.faults = []
    assert reexecute(site, rebuild.run_id).tags["dw/rebuild"] == rebuild.tags["dw/rebuild"]
    site.daemon_tick()
    incident = site.incident()
    assert (incident.state, len(incident.decisions), len(incident.rebuilds)) == ("open", 1, 1)
