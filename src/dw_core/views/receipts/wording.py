"""Values as the templates show them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timezone
from decimal import Decimal

from dw_core.checks.results import VALUE_CHECKS, Outcome, Result
from dw_core.checks.wording import show_duration, show_number, show_range, unit_of
from dw_core.incidents.diagnosis import Edit
from dw_core.incidents.policy import Target
from dw_core.views.edits import changed_lines, commit_lines
from dw_core.views.receipts import document as doc
from dw_core.views.series import measure_name
from dw_core.words import count, listed

_DONE = {"approve": "Approved", "reject": "Rejected", "accept": "Accepted", "release": "Released"}
_IDENTITIES = {
    "slack": "signed in to Slack",
    "personal_code": "by personal code",
    "self_asserted": "self-asserted, not verified",
}
_KINDS = {"ml": "ML model", "ml_model": "ML model", "ephemeral": "ephemeral model"}
_WEB_ADDRESS = re.compile(r"(https?://|/(?![/\\]))[^\s<>\"]*", re.IGNORECASE)
_HUNK_HEADER = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_FILE_HEADERS = ("--- ", "+++ ", "diff ", "index ", "new file", "deleted file")


def value(measured: doc.Measurement) -> str:
    """The measured value. A metric keeps every digit: it may be money."""
    if measured.exact:
        return measured.exact
    if measured.check == "metric" and measured.value is not None and measured.value % 1:
        return f"{Decimal(repr(measured.value)):,f}"
    return show_number(unit_of(_as_result(measured)), measured.value)


def band(measured: doc.Measurement) -> str:
    """The range that was expected, or "" if there was none."""
    return show_range(_as_result(measured))


def _as_result(measured: doc.Measurement) -> Result:
    """As much of the result as decides how its numbers are shown."""
    return Result(measured.check, Outcome.PASS, name=measured.name, low=measured.low, high=measured.high)


def caption(measured: doc.Measurement) -> str:
    """The label, and for a finding about values what was measured, as in `values: typical size of amount`."""
    if not measured.query:
        return measured.label
    return f"{measured.label}: {measure_name(measured.check, measured.column, measured.name)}"


def compared(comparison: doc.Comparison) -> str:
    """The name of what a verification compares."""
    return caption(comparison.before or comparison.after)


def value_after(comparison: doc.Comparison) -> str:
    """What a verification found: a number, or words where it did not measure what had failed."""
    if _is_like_for_like(comparison):
        return value(comparison.after)
    if comparison.after.query:
        return "unusual"
    return "as usual" if comparison.after.outcome == "pass" else "-"


def band_after(comparison: doc.Comparison) -> str:
    """The range that goes with `value_after`."""
    return band(comparison.after) if _is_like_for_like(comparison) else ""


def _is_like_for_like(comparison: doc.Comparison) -> bool:
    """A check of values reports only what is most unusual, which may be another thing each time."""
    after = comparison.after
    if after.check not in VALUE_CHECKS:
        return True
    return bool(after.query) and caption(after) == compared(comparison)


def sentence(measured: doc.Measurement) -> str:
    """A measurement in a line, as in `row_count is 12, expected 90 to 110`."""
    if measured.value is None:
        return f"{measured.label}: {measured.detail}"
    if measured.query:  # Its detail is a sentence of its own.
        return measured.detail
    text = f"{measured.label} is {value(measured)}"
    bounds = band(measured)
    if bounds:
        text += f", expected {bounds}"
    return text


def moment(at: datetime) -> str:
    """A time in UTC, to the second."""
    return f"{at.astimezone(timezone.utc):%Y-%m-%d %H:%M:%S}"


def since(end: datetime, start: datetime) -> str:
    """The time from `start` to `end`, in words."""
    return show_duration(max(0, (end - start).total_seconds()))


def identity(person: doc.Person) -> str:
    """How the person's name is known."""
    if person.provider:
        return f"signed in through {person.provider.removeprefix('https://').removeprefix('http://')}"
    return _IDENTITIES.get(person.identity, person.identity.replace("_", " "))


def decided(decision: doc.Decision) -> str:
    """The decision in the past tense."""
    return _DONE.get(decision.decision, decision.decision)


def outcome_of(decision: doc.Decision, receipt: doc.Receipt) -> str:
    """As `decided`, but an acceptance or release that has not ended the incident is only a vote."""
    if decision.decision in ("accept", "release") and decided(decision).lower() != receipt.state:
        return f"Vote to {decision.decision}"
    return decided(decision)


def target(where: doc.Target) -> str:
    """The DAG or job that rebuilds."""
    return str(Target(where.orchestrator, where.name))


def kind(name: str) -> str:
    """A node's kind as a reader would say it."""
    return _KINDS.get(name, name)


def census(nodes: Iterable[doc.Reached]) -> str:
    """Count nodes by kind, as in `3 tables, 1 dashboard and 1 agent`."""
    kinds: Counter[str] = Counter()
    for node in nodes:
        noun = kind(node.kind) if node.consumer else "table"
        kinds[noun] += 1
    return listed(count(number, noun) for noun, number in kinds.items()) or "nothing"


def link(url: str | None) -> str:
    """Empty unless it is a web address: an exposure's `url` is whatever its author typed."""
    if url and _WEB_ADDRESS.fullmatch(url):
        return url
    return ""


def commits(edit: doc.Edit) -> tuple[str, ...]:
    """A line for each of an edit's commits, and one if it is in none."""
    return commit_lines([Edit(commits=edit.commits, uncommitted=edit.uncommitted)])


def changes(edit: doc.Edit) -> list[tuple[str, str]]:
    """An edit's first changed lines, each with its role for colouring."""
    roles = {"+": "added", "-": "removed"}
    return [(roles.get(line[:1], "same"), line) for line in changed_lines([Edit(lines=edit.lines)])]


def provenance(step: doc.Step, receipt: doc.Receipt) -> str:
    """Whether a step's diff is what was proposed or what was applied, once that matters."""
    if step.applied == "all":
        return "As it was applied."
    if step.applied:
        return "As it was applied. The files differ in other ways too, which are not shown."
    if step.kind == "diff" and (step.done or receipt.closed_at):
        return "As it was proposed. dw-gate did not see it applied, so the real change may differ."
    return ""


def diff_lines(diff: str) -> list[tuple[str, str]]:
    """Give each line its role, for colouring. Any text is taken, since a receipt must always render.

    Inside a hunk, `--- x` is a removed SQL comment and not a file's name, so the hunk's lines are counted.
    """
    lines = []
    left_in_hunk = 0  # Old and new lines together, so that an unchanged line counts twice.
    for line in diff.rstrip("\n").replace("\r\n", "\n").split("\n"):
        hunk = _HUNK_HEADER.match(line)
        if hunk:
            role = "hunk"
            left_in_hunk = int(hunk[1] or 1) + int(hunk[2] or 1)
        elif left_in_hunk <= 0 and line.startswith(_FILE_HEADERS):
            role = "file"
        elif line.startswith("+"):
            role = "added"
            left_in_hunk -= 1
        elif line.startswith("-"):
            role = "removed"
            left_in_hunk -= 1
        elif line.startswith("\\"):  # The remark that a file ends without a newline.
            role = "same"
        else:
            role = "same"
            left_in_hunk -= 2
        lines.append((role, line))
    return lines
