"""Put the earlier text of a model or macro back into its file."""

from __future__ import annotations

import re

from dw_core.repairs.edits.text import UnsafeEdit, newline_of


def put_back(text: str, before: str, after: str, *, is_whole_file: bool) -> str:
    """The file with `before` in place of `after`. It keeps its line endings."""
    places = _places(text, after, is_whole_file)
    if len(places) > 1:
        raise UnsafeEdit("the file has the same text twice")
    if not places:
        if _places(text, before, is_whole_file):
            return text
        raise UnsafeEdit("the file has changed again since dbt read it")
    start, end = places[0]
    return text[:start] + newline_of(text).join(_lines(before)) + text[end:]


def _places(text: str, code: str, is_whole_file: bool) -> list[tuple[int, int]]:
    """Where the code starts and ends in the text, whichever line endings either has."""
    pattern = r"\r?\n".join(re.escape(line) for line in _lines(code))
    if not pattern:
        return []
    if not is_whole_file:
        return [found.span() for found in re.finditer(pattern, text)]
    whole = re.fullmatch(rf"\s*({pattern})\s*", text)
    return [whole.span(1)] if whole else []


def _lines(code: str) -> list[str]:
    return code.strip().replace("\r\n", "\n").split("\n")
