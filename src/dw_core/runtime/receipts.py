"""Issue an incident's receipt in every format, and put its fingerprints on the audit trail."""

from __future__ import annotations

from datetime import datetime
from typing import Literal, NamedTuple, get_args

from dw_core.approvals.identity import SYSTEM
from dw_core.incidents.records import Event
from dw_core.runtime.ledger import refreshed
from dw_core.runtime.project import Project
from dw_core.store import audit, incidents
from dw_core.views.receipts.compose import compose
from dw_core.views.receipts.render import render
from dw_core.views.receipts.seal import ISSUED, fingerprint

Format = Literal["json", "md", "html"]


class IssuedReceipt(NamedTuple):
    """An incident's id as it is stored, and its receipt's text in each format."""

    incident: str
    texts: dict[str, str]


def issue_receipt(project: Project, incident: str) -> IssuedReceipt:
    """Render a receipt. While the incident is unchanged, the texts are those that were issued last."""
    with project.store.read() as connection:
        found = refreshed(project, incidents.get(connection, incident))
        events, head = audit.read(connection, incident=found.id), audit.head(connection)

    def texts_at(head: audit.Head, now: datetime) -> dict[str, str]:
        document = compose(found, events, head, now)
        return {format: render(document, format) for format in get_args(Format)}

    if events and events[-1].kind == ISSUED:
        last_issue = events[-1]
        texts = texts_at(audit.Head(*last_issue.data.get("head", ())), last_issue.at)
        if _fingerprints(texts) == last_issue.data.get("sha256"):
            return IssuedReceipt(found.id, texts)

    now = project.now()
    texts = texts_at(head, now)
    data = {"head": list(head), "sha256": _fingerprints(texts)}
    with project.store.write() as connection:
        audit.append(connection, Event(ISSUED, now, SYSTEM, "A receipt was issued.", found.id, data))
    return IssuedReceipt(found.id, texts)


def _fingerprints(texts: dict[str, str]) -> dict[str, str]:
    return {format: fingerprint(text) for format, text in texts.items()}
