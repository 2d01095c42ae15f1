"""Rendering a receipt."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from dw_core.checks.wording import describe
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Event
from dw_core.store.audit import Head
from dw_core.store.codec import plain


@dataclass(frozen=True)
class Receipt:
    incident: Incident
    events: tuple[Event, ...]
    head: Head


def render(receipt: Receipt, format: str) -> str:
    if format == "json":
        document = {
            "id": receipt.incident.id,
            **plain(receipt.incident),
            "timeline": [plain(event) for event in receipt.events],
            "audit_head": receipt.head._asdict(),
        }
        return json.dumps(document, indent=2) + "\n"
    environment = Environment(
        loader=PackageLoader("dw_core.receipts"),
        autoescape=format == "html",
        finalize=_markdown_text if format == "md" else None,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template(f"receipt.{format}").render(vars(receipt), describe=describe)


def _markdown_text(value: object) -> str:
    return re.sub(r"([\\`*\[\]<>|&]|\b_|_\b)", r"\\\1", " ".join(str(value).split()))
