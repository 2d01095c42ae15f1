"""What all edits of a file's text share."""

from __future__ import annotations

import hashlib
import re

FILL_IN = "FILL_IN"
"""Stands where a business value belongs, which only the owner can know."""


class UnsafeEdit(Exception):
    """The edit cannot be made with certainty. The message is a clause that says why."""


def lines_of(text: str) -> list[str]:
    """Lines with their endings, split as git splits them: at a line feed and nowhere else."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def newline_of(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    """Just past the line's ending."""
    return text.find("\n", position) + 1 or len(text)


def insert_lines(text: str, position: int, lines: list[str]) -> str:
    """Add whole lines at the start of a line, or at the end of a file that may lack its last newline."""
    newline = newline_of(text)
    if position == len(text) and text and not text.endswith("\n"):
        return text + "".join(newline + line for line in lines)
    return text[:position] + "".join(line + newline for line in lines) + text[position:]


def checksum(content: bytes) -> str:
    """The same for checkouts that differ only in line endings."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n").strip()).hexdigest()[:16]
