"""Issue an incident's receipt, and check a receipt's file against the store."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from dw_core.errors import DwError
from dw_core.incidents.records import Event
from dw_core.runtime.ledger import alterations
from dw_core.runtime.project import Project
from dw_core.runtime.receipts import Format, issue_receipt
from dw_core.store import audit
from dw_core.views.receipts.seal import ISSUED, SHORT_HASH, fingerprint, read_seal


@dataclass(frozen=True)
class ReceiptCheck:
    """What checking a receipt's file found. It is genuine if there are no problems."""

    incident: str | None
    problems: tuple[str, ...]
    later_events: int = 0
    """How far the incident has moved on since. That is no fault."""


def receipt(project: Project, incident: str, format: Format = "json") -> str:
    """Get an incident's receipt. The text stays the same until the incident changes.

    Each new text has its fingerprint put on the audit trail.

    Args:
        project: From `Project.load`.
        incident: Its id, such as INC-7.
        format: json, md or html.

    Raises:
        DwError: There is no such incident or format.
    """
    if format not in get_args(Format):
        raise DwError(f'"{format}" is not a receipt format. Choose json, md or html.')
    return issue_receipt(project, incident).texts[format]


def write_receipts(project: Project, incident: str) -> dict[str, Path]:
    """Write an incident's receipt, in every format, into the `receipts` folder of dw.yml.

    Args:
        project: From `Project.load`.
        incident: Its id, such as INC-7.

    Returns:
        The paths, by format.

    Raises:
        DwError: There is no such incident, or the folder cannot be written.
    """
    incident_id, texts = issue_receipt(project, incident)
    folder = project.root / project.config.receipts
    paths = {}
    for format, text in texts.items():
        paths[format] = folder / f"{incident_id}.{format}"
        _write_whole(paths[format], text)
    return paths


def check_receipt(project: Project, path: Path) -> ReceiptCheck:
    """Whether the file is as it was issued, and the store still has the events that it names."""
    try:
        text = path.read_bytes().decode(errors="surrogateescape")
    except OSError as error:
        raise DwError(f"Cannot read {path}: {error.strerror}. Give the path of a receipt.") from None
    seal = read_seal(text)
    if seal is None:
        return ReceiptCheck(None, ("The file is not a dw-gate receipt, or its first lines were changed.",))
    incident_id, head = seal
    with project.store.read() as connection:
        problems = alterations(connection)
        stored_hash, newest = audit.hash_at(connection, head.seq), audit.head(connection).seq
        try:
            events = audit.read(connection, incident=incident_id)
        except (ValueError, TypeError, OverflowError):
            return ReceiptCheck(incident_id, (*problems, f"The events of {incident_id} cannot be read."))
    if stored_hash is None:
        problems.append(
            f"The receipt names event {head.seq}, which the store lacks; its trail ends at event {newest}. "
            "Events were removed, an older backup was restored, or this is another store."
        )
    elif stored_hash != head.hash:
        problems.append(
            f"The store's event {head.seq} is not the one that the receipt names. "
            "The trail was rewritten, the file was edited, or this is another store."
        )
    else:
        problems += _signs_of_editing(text, events, head)
    later = sum(event.seq > head.seq and event.kind != ISSUED for event in events)
    return ReceiptCheck(incident_id, tuple(problems), later)


def _write_whole(path: Path, text: str) -> None:
    """Write beside the file and rename, so that nobody reads half a receipt."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(text.encode())
        partial.replace(path)
    except OSError as error:
        raise DwError(
            f"Cannot write {path}: {error.strerror}. Set `receipts` to a writable folder."
        ) from None


def _signs_of_editing(text: str, events: list[Event], head: audit.Head) -> Iterator[str]:
    issued = []
    for event in events:
        if event.kind == ISSUED and isinstance(event.data, dict) and event.data.get("head") == list(head):
            issued.append(event.data.get("sha256", {}))
    if any(fingerprint(text) in by_format.values() for by_format in issued):
        return

    if issued:
        yield "The file is not as it was issued: it was edited or cut short."
    else:
        yield "The store has no record of issuing this file: it was edited, or the trail lost its end."
    for event in events:
        if event.seq <= head.seq and event.kind != ISSUED and event.hash[:SHORT_HASH] not in text:
            yield f"The file lacks event {event.seq}: {event.text}"
