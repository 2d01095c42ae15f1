"""Values as the templates show them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timezone
from decimal import Decimal

from dw_core.checks.results import Outcome, Result
from dw_core.checks.wording import show_duration, show_number, show_range
from dw_core.views.receipts import document as doc
from dw_core.words import count, listed

_DONE = {"approve": "Approved", "reject": "Rejected", "accept": "Accepted", "release": "Released"}
_IDENTITIES = {"personal_code": "by personal code", "self_asserted": "self-asserted, not verified"}
_KINDS = {"ml": "ML model", "ml_model": "ML model", "ephemeral": "ephemeral model"}
_WEB_ADDRESS = re.compile(r"(https?://|/(?![/\\]))[^\s<>\"]*", re.IGNORECASE)
_HUNK_HEADER = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_FILE_HEADERS = ("--- ", "+++ ", "diff ", "index ", "new file", "deleted file")
_TARGETS = {"airflow": "Airflow DAG", "dagster": "Dagster job"}


def value(measured: doc.Measurement) -> str:
    """The measured value. A metric keeps every digit: it may be money."""
    if measured.exact:
        return measured.exact
    if measured.check == "metric" and measured.value is not None and measured.value % 1:
        return f"{Decimal(repr(measured.value)):,f}"
    return show_number(measured.check, measured.value)


def band(measured: doc.Measurement) -> str:
    """The range that was expected, or "" if there was none."""
    return show_range(Result(measured.check, Outcome.PASS, low=measured.low, high=measured.high))


def sentence(measured: doc.Measurement) -> str:
    """A measurement in a line, as in `row_count is 12, expected 90 to 110`."""
    if measured.value is None:
        return f"{measured.label}: {measured.detail}"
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
    return _IDENTITIES.get(person.identity, person.identity.replace("_", " "))


def decided(decision: doc.Decision) -> str:
    """The decision in the past tense."""
    return _DONE.get(decision.decision, decision.decision)


def target(where: doc.Target) -> str:
    """The DAG or job that rebuilds."""
    return f"{_TARGETS.get(where.orchestrator, where.orchestrator)} {where.name}"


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
