"""Write an incident's receipt."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Literal, get_args

from dw_core.errors import DwError
from dw_core.receipts.render import Receipt, render
from dw_core.store import audit, incidents
from dw_core.workflows.ledger import current
from dw_core.workflows.project import Project

Format = Literal["json", "md", "html"]


def receipt(project: Project, incident: str, format: Format = "json") -> str:
    if format not in get_args(Format):
        raise DwError(f'"{format}" is not a receipt format. Choose json, md or html.')
    with project.store.read() as connection:
        found = current(project, incidents.get(connection, incident))
        return render(
            Receipt(found, tuple(audit.read(connection, incident=found.id)), audit.head(connection)), format
        )


def write_receipts(project: Project, incident: str) -> dict[str, Path]:
    """Write every format into the `receipts` folder, and return the paths by format."""
    with project.store.read() as connection:
        incident_id = incidents.get(connection, incident).id
    folder = project.root / project.config.receipts
    paths = {}
    for format in get_args(Format):
        text = receipt(project, incident_id, format)
        path = paths[format] = folder / f"{incident_id}.{format}"
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
        except OSError as error:
            raise DwError(
                f"Cannot write {path}: {error.strerror}. Set `receipts` to a writable folder."
            ) from None
    return paths
