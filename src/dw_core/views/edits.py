"""The edit that made a fault, in lines that go under its cause."""

from __future__ import annotations

from collections.abc import Sequence

from dw_core.incidents.diagnosis import Edit
from dw_core.inert import inert
from dw_core.words import count

MOST_COMMITS = 5
MOST_EDITS = 3
UNCOMMITTED = "The dbt project's folder has an edit that is not committed."


def commit_lines(edits: Sequence[Edit]) -> tuple[str, ...]:
    """A line for each of the latest commits, and one for an edit that is in none."""
    commits: list[str] = []
    for edit in edits:
        commits += [commit for commit in edit.commits if commit not in commits]
    lines = [f"Commit {inert(commit)}" for commit in commits[-MOST_COMMITS:]]
    if len(commits) > MOST_COMMITS:
        lines.insert(0, f"{count(len(commits) - MOST_COMMITS, 'earlier commit')}, and then:")
    if any(edit.uncommitted for edit in edits):
        lines.append(UNCOMMITTED)
    return tuple(lines)


def changed_lines(edits: Sequence[Edit]) -> tuple[str, ...]:
    """The changed lines of the first few edits. One that several findings share is shown once."""
    distinct = list(dict.fromkeys(edit.lines for edit in edits if edit.lines))
    shown: list[str] = []
    for lines in distinct[:MOST_EDITS]:
        shown += [inert(line.expandtabs(4)) for line in lines]
    if len(distinct) > MOST_EDITS:
        shown.append(f"and {count(len(distinct) - MOST_EDITS, 'more edit')}")
    return tuple(shown)
