"""What all edits of a file's text share: lines, line endings, and the refusal to edit."""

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
    """The line ending that most of the text's lines have."""
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def line_start(text: str, position: int) -> int:
    """The position at which the line around `position` begins."""
    return text.rfind("\n", 0, position) + 1


def line_end(text: str, position: int) -> int:
    """The position just past the ending of the line around `position`."""
    return text.find("\n", position) + 1 or len(text)


def insert_lines(text: str, position: int, lines: list[str]) -> str:
    """Add whole lines at the start of a line, or at the end of a file that may lack its last newline."""
    newline = newline_of(text)
    if position == len(text) and text and not text.endswith("\n"):
        return newline.join([text, *lines])
    return text[:position] + newline.join([*lines, ""]) + text[position:]


def checksum(content: bytes) -> str:
    """A short digest of a file, which is the same for checkouts that differ only in line endings."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n").strip()).hexdigest()[:16]
