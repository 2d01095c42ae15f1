"""The flow that takes each approved rebuild one step further, and does what time brings."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from prefect import flow, get_run_logger

import dw_core
from dw_core import extension
from dw_prefect.artifacts import show_incident
from dw_prefect.flow_runs import ORCHESTRATOR, Caller
from dw_prefect.orchestrator import PrefectOrchestrator

MOST_RECENT = 50
"""How many incidents to look through for those that have ended since the last run."""
_RECEIPT_WRITTEN = "prefect_receipt"


@flow(name="dw-repair", persist_result=False)
def dw_repair(config: str | None = None) -> None:
    """Launch, follow and verify approved rebuilds. Then publish, remind, expire and write receipts.

    Schedule it every minute or so. It waits for nothing, and its runs may overlap or die at any point.

    Args:
        config: The path of dw.yml. The default is DW_CONFIG, else ./dw.yml.
    """
    problems: list[str] = []
    with dw_core.Project.load(config) as project:
        Caller(project)  # It refuses a store that other runs would not share.
        prefect = PrefectOrchestrator(project)
        rebuilt = []
        with _carrying_on("Rebuilds", problems):
            for rebuild in dw_core.claim_rebuilds(project, prefect.name):
                rebuilt.append(rebuild.incident)
                with _carrying_on(rebuild.incident, problems):
                    _advance(project, rebuild, prefect)
            for rebuild in extension.abandoned_rebuilds(project, prefect.name):
                with _carrying_on(rebuild.incident, problems):
                    extension.advance_rebuild(project, rebuild, prefect, verify=False)
        with _carrying_on("The tick", problems):
            dw_core.tick(project)
        with _carrying_on("Receipts", problems):
            _write_receipts(project, rebuilt)
    if problems:
        raise dw_core.DwError(*problems, "The next run tries again.")


def _advance(project: dw_core.Project, rebuild: dw_core.Rebuild, prefect: PrefectOrchestrator) -> None:
    lost = "its run was deleted. Approve again for a new one."
    status = extension.advance_rebuild(project, rebuild, prefect, lost_detail=lost)
    incident = dw_core.get_incident(project, rebuild.incident)
    get_run_logger().info("%s: %s", incident.id, dw_core.standing(incident))
    is_running = status and status.state is extension.RunState.RUNNING
    if not is_running and not incident.closed:
        show_incident(project, incident)


def _write_receipts(project: dw_core.Project, rebuilt: list[str]) -> None:
    """Write each ended incident's once, however it ended, unless its rebuilds are another orchestrator's."""
    written = {remark.data["remark"]["of"] for remark in dw_core.list_remarks(project, _RECEIPT_WRITTEN)}
    recent = dw_core.list_incidents(project, open_only=False, limit=MOST_RECENT)
    for incident in [*recent, *(dw_core.get_incident(project, each) for each in rebuilt)]:
        target = incident.plan.target
        if not incident.closed or incident.id in written or (target and target.orchestrator != ORCHESTRATOR):
            continue
        get_run_logger().info("Receipt: %s", dw_core.write_receipts(project, incident.id)["html"])
        show_incident(project, incident)
        text = f"The receipt of {incident.id} was written."
        dw_core.add_remark(project, None, _RECEIPT_WRITTEN, text, of=incident.id)
        written.add(incident.id)


@contextmanager
def _carrying_on(subject: str, problems: list[str]) -> Iterator[None]:
    """One incident's trouble must not keep the others waiting."""
    try:
        yield
    except Exception as error:
        get_run_logger().error("%s: %s", subject, error, exc_info=not isinstance(error, dw_core.DwError))
        problems.append(f"{subject}: {error}")
