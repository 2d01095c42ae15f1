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
_TARGETS = {"airflow": "Airflow DAG", "dagster": "Dagster job"}


def value(measured: doc.Measurement) -> str:
    """A metric keeps every digit: it may be money."""
    if measured.exact:
        return measured.exact
    if measured.check == "metric" and measured.value is not None and measured.value % 1:
        return f"{Decimal(repr(measured.value)):,f}"
    return show_number(measured.check, measured.value)


def band(measured: doc.Measurement) -> str:
    return show_range(Result(measured.check, Outcome.PASS, low=measured.low, high=measured.high))


def sentence(measured: doc.Measurement) -> str:
    if measured.value is None:
        return f"{measured.label}: {measured.detail}"
    bounds = band(measured)
    return f"{measured.label} is {value(measured)}" + (f", expected {bounds}" if bounds else "")


def moment(at: datetime) -> str:
    return f"{at.astimezone(timezone.utc):%Y-%m-%d %H:%M:%S}"


def since(end: datetime, start: datetime) -> str:
    return show_duration(max(0, (end - start).total_seconds()))


def identity(person: doc.Person) -> str:
    return _IDENTITIES.get(person.identity, person.identity.replace("_", " "))


def decided(decision: doc.Decision) -> str:
    return _DONE.get(decision.decision, decision.decision)


def target(where: doc.Target) -> str:
    return f"{_TARGETS.get(where.orchestrator, where.orchestrator)} {where.name}"


def kind(name: str) -> str:
    return _KINDS.get(name, name)


def census(nodes: Iterable[doc.Reached]) -> str:
    """For example: `3 tables, 1 dashboard and 1 agent`."""
    kinds = Counter(kind(node.kind) if node.consumer else "table" for node in nodes)
    return listed(count(number, noun) for noun, number in kinds.items()) or "nothing"


def link(url: str | None) -> str:
    """Empty unless it is a web address: an exposure's `url` is whatever its author typed."""
    return url if url and re.fullmatch(r"(https?://|/(?![/\\]))[^\s<>\"]*", url, re.IGNORECASE) else ""


def diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line with its role. Inside a hunk, `--- x` is a removed SQL comment and not a file's name."""
    lines, left = [], 0
    for line in diff.rstrip("\n").replace("\r\n", "\n").split("\n"):
        if hunk := re.match(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@", line):
            role, left = "hunk", int(hunk[1] or 1) + int(hunk[2] or 1)
        elif left <= 0 and line.startswith(("--- ", "+++ ", "diff ", "index ", "new file", "deleted file")):
            role = "file"
        else:
            role = {"+": "added", "-": "removed"}.get(line[:1], "same")
            left -= 0 if line.startswith("\\") else 2 if role == "same" else 1
        lines.append((role, line))
    return lines
