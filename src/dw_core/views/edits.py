"""The edit that made a fault, in lines that go under its cause."""

from __future__ import annotations

from collections.abc import Sequence

from dw_core.incidents.diagnosis import Edit
from dw_core.inert import inert
from dw_core.words import count

MOST_COMMITS = 5
MOST_LINES = 12
LONGEST_LINE = 200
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
    """The first changed lines, and a count of the rest. An edit that several findings share is shown once."""
    lines: list[str] = []
    for changed in dict.fromkeys(edit.lines for edit in edits):
        lines += changed
    shown = [_printable(line) for line in lines[:MOST_LINES]]
    if len(lines) > MOST_LINES:
        shown.append(f"and {count(len(lines) - MOST_LINES, 'more line')}")
    return tuple(shown)


def _printable(line: str) -> str:
    text = inert(line.rstrip().expandtabs(4))
    if len(text) > LONGEST_LINE:
        return text[:LONGEST_LINE] + "..."
    return text
