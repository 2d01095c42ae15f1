"""What can be wrong with a history file."""

from __future__ import annotations

from dw_core.errors import DwError


class BadSheet(DwError):
    """A file that cannot be read as a history. The message follows the file's name."""


class BadCell(BadSheet):
    """A cell that cannot be read, with its line and text."""

    def __init__(self, line: int, text: str, problem: str) -> None:
        super().__init__(f' line {line}: "{text[:60]}" {problem}')
