"""Ask the orchestrator which of its runs wrote the load that a finding names."""

from __future__ import annotations

import logging

from dw_core.diagnosis.rules.writing_runs import CLOCK_SKEW, fitting_run, span_to_match, with_writing_run
from dw_core.errors import log_handled
from dw_core.incidents.diagnosis import Finding
from dw_core.runtime.project import Project

log = logging.getLogger("dw_core")


def with_run(project: Project, finding: Finding) -> Finding:
    """The finding with the run that wrote its load, if the orchestrator knows one that fits."""
    span = span_to_match(finding.load)
    if project.find_runs is None or span is None:
        return finding
    _, last_row_at = span
    try:
        run = fitting_run(project.find_runs(finding.table, last_row_at - CLOCK_SKEW), span)
    except Exception as error:  # The cause stands without it, whatever the orchestrator raises.
        log.warning("The run that wrote %s could not be looked up (%s).", finding.table, type(error).__name__)
        log_handled()
        return finding
    return with_writing_run(finding, run) if run else finding
