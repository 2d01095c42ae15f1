"""Look without acting: the results that a check would give, and the cause that a search would find now."""

from __future__ import annotations

from dw_core.checks.windows import window_to_check
from dw_core.incidents.diagnosis import Diagnosis
from dw_core.runtime.catalog import resolve
from dw_core.runtime.examine import examine, settings_of
from dw_core.runtime.ledger import get_incident, member_for
from dw_core.runtime.members.incidents import as_shown
from dw_core.runtime.members.names import locate
from dw_core.runtime.members.results import shown
from dw_core.runtime.project import Project
from dw_core.runtime.repair.diagnose import diagnose
from dw_core.views.report import Report


def preview_check(project: Project, table: str) -> Report:
    """Check a table and store nothing: no point joins its history, and no incident or hold opens or ends."""
    project, table = locate(project, table)
    node, now = resolve(project, table), project.now()
    window = window_to_check(settings_of(project, node), None, now, project.config.timezone)
    run = examine(project, node, now, window, None).run
    return shown(
        project, Report(run.table, run.at, run.outcome, run.results, enforced=False, window=run.window)
    )


def preview_diagnosis(project: Project, incident: str) -> Diagnosis:
    """Search for an incident's cause on the data as it is now, and store nothing."""
    member = member_for(project, incident)
    return as_shown(member, diagnose(member, get_incident(member, incident))).diagnosis or Diagnosis()
