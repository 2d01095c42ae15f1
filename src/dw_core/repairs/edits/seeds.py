"""Edits to a seed's CSV file. Rows that stay keep their text as it is."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from dw_core.repairs.edits.text import FILL_IN, UnsafeEdit, insert_lines, lines_of


@dataclass(frozen=True)
class _Row:
    """A row's values, and its text in the file. A blank line has no cells."""

    cells: tuple[str, ...]
    text: str

    def cells_at(self, indexes: list[int]) -> tuple[str, ...]:
        """Those of the cells that the row is long enough to have."""
        return tuple(self.cells[index] for index in indexes if index < len(self.cells))


def add_rows(text: str, key: Sequence[str], missing: Sequence[Sequence[str]], delimiter: str = ",") -> str:
    """Add a row for each missing key that the file lacks, with every other value left to the owner."""
    header, *rows = _read_rows(text, delimiter)
    key_indexes = _key_indexes(header, key)
    present = {row.cells_at(key_indexes) for row in rows}
    end = len(text)
    while rows and not rows[-1].cells:  # New rows go above the blank lines at the end.
        end -= len(rows.pop().text)
    last_row = [header, *rows][-1]
    quote_all = last_row.text.count('"') >= 2 * len(last_row.cells)
    added = []
    for values in missing:
        if not all(_fits_in_seed(value) for value in values):
            raise UnsafeEdit("a missing key is blank or has characters that a seed cannot hold")
        if tuple(values) in present:
            continue
        present.add(tuple(values))
        cells = [FILL_IN] * len(header.cells)
        for index, value in zip(key_indexes, values, strict=True):
            cells[index] = value
        added.append(_write_row(cells, delimiter, quote_all))
    return insert_lines(text, end, added)


def drop_repeats(text: str, key: Sequence[str], delimiter: str = ",") -> str:
    """Take out rows that repeat an earlier one in every cell. Rows with an empty key all stay."""
    header, *rows = _read_rows(text, delimiter)
    key_indexes = _key_indexes(header, key)
    first_rows: dict[tuple[str, ...], _Row] = {}
    remaining = [header.text]
    for row in rows:
        values = row.cells_at(key_indexes)
        if values not in first_rows:
            remaining.append(row.text)
            if values and all(values):
                first_rows[values] = row
        elif first_rows[values].cells != row.cells:
            raise UnsafeEdit("rows with the same key differ, and only the owner knows which is right")
    return "".join(remaining)


def _fits_in_seed(value: str) -> bool:
    # dbt reads a blank and "null" as NULL, so such a row would never match.
    return value.strip().lower() not in ("", "null") and value.isprintable()


def _write_row(cells: list[str], delimiter: str, quote_all: bool) -> str:
    line = io.StringIO()
    writer = csv.writer(
        line,
        delimiter=delimiter,
        quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL,
        lineterminator="",
    )
    writer.writerow(cells)
    return line.getvalue()


def _read_rows(text: str, delimiter: str) -> list[_Row]:
    """Every row, the header first. One row may span several lines."""
    lines = lines_of(text)
    unmarked_lines = [line.removeprefix("\ufeff") for line in lines]
    rows = []
    lines_read = 0
    try:
        reader = csv.reader(unmarked_lines, delimiter=delimiter, strict=True)
        for cells in reader:
            rows.append(_Row(tuple(cells), "".join(lines[lines_read : reader.line_num])))
            lines_read = reader.line_num
    except (csv.Error, TypeError):
        raise UnsafeEdit("it does not read as CSV") from None
    if not rows:
        raise UnsafeEdit("it is empty")
    return rows


def _key_indexes(header: _Row, key: Sequence[str]) -> list[int]:
    """The position in a row of each of the key's columns."""
    names = [name.strip().lower() for name in header.cells]
    indexes = [names.index(column.lower()) for column in key if column.lower() in names]
    if not key or len(indexes) < len(key):
        raise UnsafeEdit("the join's key is not among its columns")
    return indexes
