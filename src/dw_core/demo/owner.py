"""The demo plays the owner too, since dw-gate itself never edits a project."""

from __future__ import annotations

from pathlib import Path

from dw_core.incidents.incident import Incident
from dw_core.repairs.edits.diffs import apply_patch, is_rooted, read_diff
from dw_core.repairs.edits.text import FILL_IN


def apply_diffs(dbt_project: Path, incident: Incident, fill_in: str | None = None) -> list[str]:
    """Apply the plan's diffs, with `fill_in` for each value that they leave open. Returns the file names."""
    changed = []
    diffs = [step.body for step in incident.plan.steps if step.kind == "diff"]
    for diff in diffs:
        root = dbt_project
        if is_rooted(diff):  # The scratch folder happens to lie in a repository.
            root = _repository_of(dbt_project)
        for patch in read_diff(diff.replace(FILL_IN, fill_in or FILL_IN)):
            path = root / patch.path
            text = apply_patch(patch, path.read_text() if path.exists() else None)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            changed.append(path.name)
    return changed


def _repository_of(project: Path) -> Path:
    for folder in (project, *project.parents):
        if (folder / ".git").exists():
            return folder
    return project
