"""Reading the dbt project's files on this machine."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from dw_core.errors import log_handled

if TYPE_CHECKING:
    from dw_core.repairs.edits.project_files import Reader


def reader_of(folder: Path | None) -> Reader:
    """A function that reads a file of the dbt project by its path, and gives None if it cannot."""

    def read(path: str) -> bytes | None:
        if folder is None:
            return None
        try:
            file = (folder / path).resolve()
            # A link that leaves the project is not the project's file, and git would not patch through it.
            if not file.is_relative_to(folder.resolve()):
                return None
            return file.read_bytes()
        except (OSError, ValueError):
            log_handled()
            return None

    return read


def place_in_repository(folder: Path | None) -> str | None:
    """The dbt project's folder from the root of its git checkout, if it is in one."""
    if folder is None:
        return None
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        if (root / ".git").exists():
            return "/".join(folder.relative_to(root).parts)
    return None
