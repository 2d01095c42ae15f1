"""Remedies for a finding that only shows how another table's fault got further.

The join or filter is as it was, so the origin's remedy leads, and no row or condition is changed here.
"""

from __future__ import annotations

from dw_core.incidents.diagnosis import Finding
from dw_core.repairs.plan.drafts import PlanDraft
from dw_core.repairs.plan.duplicates import mend_repeats_in_lookup


def mend_effect(draft: PlanDraft, finding: Finding, origin: str) -> None:
    """Add what the origin's own remedy lacks."""
    causes = causes_at(draft, origin)
    if not causes:
        text = f"Put right what changed in {draft.name(origin)}, before the rebuild is approved."
        draft.advise(origin, text, finding.query)
    is_edited = any(cause.edit for cause in causes)
    if finding.kind == "fan_out" and finding.join and not is_edited:
        mend_repeats_in_lookup(draft, finding, finding.join, origin)


def causes_at(draft: PlanDraft, table: str) -> list[Finding]:
    """The incident's findings whose fault began in this table."""
    diagnosis = draft.incident.diagnosis
    findings = diagnosis.findings if diagnosis else ()
    return [finding for finding in findings if finding.table == table and not finding.effect_of]
