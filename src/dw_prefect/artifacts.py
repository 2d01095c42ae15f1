"""Reports and incidents as Markdown artifacts."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

import dw_core
from dw_core import extension

MOST_LISTED = 20
MOST_INCIDENTS = 5
_ADDRESS = re.compile(r"://|www\.|@", re.IGNORECASE)
_WORST_FIRST = {dw_core.Outcome.FAIL: 0, dw_core.Outcome.ERROR: 1, dw_core.Outcome.WARN: 2}


def show_reports(
    project: dw_core.Project,
    subject: str,
    reports: Sequence[dw_core.Report],
    publication: dw_core.Publication | None = None,
) -> None:
    """Log the reports, and write one artifact: each table's outcome, what did not pass, and the incidents."""
    for report in reports:
        get_run_logger().info("%s", report.summary)
    ordered = sorted(reports, key=lambda report: _WORST_FIRST.get(report.outcome, len(_WORST_FIRST)))
    paragraphs = [_bullets(publication.summary.splitlines())] if publication else []
    if reports:
        paragraphs += ["### Tables", _bullets(report.summary.splitlines()[0] for report in ordered)]
    problems = []
    for report in ordered:
        results = [result for result in report.results if result.outcome in _WORST_FIRST]
        for result in sorted(results, key=lambda result: _WORST_FIRST[result.outcome]):
            problems.append(f"{result.outcome.value}: {report.table}: {dw_core.describe(result)}")
    if problems:
        paragraphs += ["### What did not pass", _bullets(problems)]
    incidents = [report.incident for report in ordered]
    incidents += [hold.incident for hold in publication.holds] if publication else []
    for incident in list(dict.fromkeys(filter(None, incidents)))[:MOST_INCIDENTS]:
        paragraphs += _incident(project, dw_core.get_incident(project, incident))
    _write(subject, paragraphs or ["Nothing was checked."])


def show_incident(project: dw_core.Project, incident: dw_core.Incident) -> None:
    """Write an artifact that says where an incident stands."""
    _write(incident.id, _incident(project, incident))


def _incident(project: dw_core.Project, incident: dw_core.Incident) -> Iterator[str]:
    summary = extension.summarize(incident)
    yield f"### {_text(summary.id)}"
    yield _text(summary.standing)
    if summary.cause:
        yield _text(summary.cause)
    if not incident.closed:
        yield "**Held**" if incident.holding else "**Reached, and not held**"
        yield _bullets(node.id for node in summary.held)
        steps = [step.text for step in summary.plan.steps]
        how = f"Run the {summary.plan.target} once" if summary.plan.target else "Rebuild by hand"
        yield f"**Plan** `{summary.plan.digest}`"
        yield _bullets([*summary.plan.warnings, *steps, f"{how}, and repeat the checks."])
    if link := extension.get_setting(project, "alerts")["link"]:
        address = quote(link.replace("{incident}", summary.id), safe=":/%[]?=&#")
        yield f"[Open {_text(summary.id)}]({address})"
    elif incident.state is dw_core.State.OPEN:
        yield f"Read `dw show {summary.id}`, then decide, as with `dw approve {summary.id} --as NAME`."


def _write(subject: str, paragraphs: Iterable[str]) -> None:
    """A key has only a-z, 0-9 and dashes. Its digest keeps `a.b` apart from `a_b`."""
    words = re.findall("[a-z0-9]+", subject.lower()[:80])
    digest = hashlib.sha256(ascii(subject).encode()).hexdigest()[:6]
    create_markdown_artifact("\n\n".join(paragraphs), key="-".join(["dw", *words, digest]))


def _bullets(lines: Iterable[str]) -> str:
    return extension.markdown_list(map(_text, lines), MOST_LISTED)


def _text(text: str) -> str:
    """Keep a name or a label from the warehouse from becoming markup."""
    return " ".join(map(_word, text.split()))


def _word(word: str) -> str:
    if not _ADDRESS.search(word):
        return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", word)
    # Prefect's UI makes a link of an address even if it is escaped, but not if it is code.
    fence = "`" * (word.count("`") + 1)
    return f"{fence} {word} {fence}"
