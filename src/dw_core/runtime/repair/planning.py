"""Turn a diagnosis into a plan."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace

from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.drafting import draft_plan
from dw_core.incidents.incident import Incident, mark_of
from dw_core.incidents.plan import Plan, Step
from dw_core.runtime.catalog import catalog_of, dbt_of
from dw_core.runtime.project import Project


def plan_repair(project: Project, incident: Incident) -> Plan:
    """The plan for a diagnosed incident. Nothing is stored."""
    from dw_core.repairs.plan.rebuild import smallest_rebuild, with_rebuild
    from dw_core.repairs.plan.remedies import basis_of

    graph, dbt = catalog_of(project).graph, dbt_of(project)
    findings = incident.diagnosis.findings if incident.diagnosis else ()
    if not findings:
        wide = draft_plan(incident, graph)
        refresh = [table for table in wide.tables if graph.nodes[table].selector in wide.full_refresh]
        affected = (*incident.tables, *graph.downstream(*incident.tables))
        return with_rebuild(wide, wide.tables, refresh, graph, dbt, affected)
    basis = basis_of(incident, findings)
    # Owners may be halfway through the steps, and the files and counts may have moved under them.
    steps = incident.plan.steps if basis == incident.plan.basis else _new_steps(project, incident, findings)
    return replace(smallest_rebuild(incident, findings, graph, dbt), steps=steps, basis=basis)


def _new_steps(project: Project, incident: Incident, findings: tuple[Finding, ...]) -> tuple[Step, ...]:
    from dw_core.repairs.edits.project_files import ProjectFiles
    from dw_core.repairs.plan.drafts import PlanDraft, numbered
    from dw_core.repairs.plan.remedies import add_remedy
    from dw_core.runtime.repair.dbt_files import place_in_repository, reader_of
    from dw_core.runtime.repair.plan_inputs import WarehouseMeasures

    graph, dbt = catalog_of(project).graph, dbt_of(project)
    with ExitStack() as stack:
        measures = WarehouseMeasures(project, incident, graph, dbt, stack)
        draft = PlanDraft(incident, graph, ProjectFiles(dbt, reader_of(dbt.folder)), measures)
        for finding in findings:
            add_remedy(draft, finding)
    steps = draft.steps(place_in_repository(dbt.folder))
    return numbered([*steps, *_cleanups_done(incident)])


def _cleanups_done(incident: Incident) -> list[Step]:
    """A cleanup that was run stays in the next plan as advice, so that its undo is not lost."""
    steps = []
    for step in incident.plan.steps:
        if step.id.startswith("undo"):
            steps.append(step)
        elif step.kind == "cleanup" and mark_of(incident, step):
            text = f"Done already: {step.text}"
            steps.append(
                replace(step, kind="advice", id="undo", text=text, body="", blocking=False, signals=())
            )
    return steps
