"""Edits to a seed's CSV file."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from dw_core.repairs.edits.text import FILL_IN, UnsafeEdit, insert_lines, lines_of


@dataclass(frozen=True)
class _Row:
    cells: tuple[str, ...]
    text: str


def add_rows(text: str, key: Sequence[str], missing: Sequence[Sequence[str]], delimiter: str = ",") -> str:
    """A row for each missing key that the file lacks, with every other value left to the owner."""
    header, *rows = _rows(text, delimiter)
    places = _places(header, key)
    present = {tuple(row.cells[place] for place in places) for row in rows if len(row.cells) > max(places)}
    last = next((row for row in reversed(rows) if row.cells), header)
    quoted = last.text.count('"') >= 2 * len(last.cells)
    added = []
    for values in dict.fromkeys(map(tuple, missing)):
        # dbt reads these as NULL, so such a row would never match.
        if any(value.strip().lower() in ("", "null") or not value.isprintable() for value in values):
            raise UnsafeEdit("a missing key is blank or has characters that a seed cannot hold")
        if values not in present:
            cells = dict(zip(places, values, strict=True))
            line = io.StringIO()
            writer = csv.writer(
                line,
                delimiter=delimiter,
                quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL,
                lineterminator="",
            )
            writer.writerow(cells.get(place, FILL_IN) for place in range(len(header.cells)))
            added.append(line.getvalue())
    blank = 0
    for row in reversed(rows):
        if row.cells:
            break
        blank += len(row.text)
    return insert_lines(text, len(text) - blank, added) if added else text


def drop_repeats(text: str, key: Sequence[str], delimiter: str = ",") -> str:
    """Take out rows that repeat an earlier one in every cell."""
    header, *rows = _rows(text, delimiter)
    places = _places(header, key)
    seen: dict[tuple[str, ...], _Row] = {}
    kept = [header]
    for row in rows:
        values = tuple(row.cells[place] for place in places if place < len(row.cells))
        first = seen.setdefault(values, row) if values and all(values) else row
        if first.cells != row.cells:
            raise UnsafeEdit("rows with the same key differ, and only the owner knows which is right")
        if first is row:
            kept.append(row)
    return "".join(row.text for row in kept)


def _rows(text: str, delimiter: str) -> list[_Row]:
    lines = lines_of(text)
    rows, done = [], 0
    try:
        bare = (line.removeprefix("\ufeff") for line in lines)
        reader = csv.reader(bare, delimiter=delimiter, strict=True)
        for cells in reader:
            rows.append(_Row(tuple(cells), "".join(lines[done : reader.line_num])))
            done = reader.line_num
    except (csv.Error, TypeError):
        raise UnsafeEdit("it does not read as CSV") from None
    if not rows:
        raise UnsafeEdit("it is empty")
    return rows


def _places(header: _Row, key: Sequence[str]) -> list[int]:
    names = [name.strip().lower() for name in header.cells]
    if not key or not all(column.lower() in names for column in key):
        raise UnsafeEdit("the join's key is not among its columns")
    return [names.index(column.lower()) for column in key]
