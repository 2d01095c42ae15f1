"""Finding the table in a CSV file, under whatever a spreadsheet put around it."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from dw_core.backtest.csv_dates import is_time
from dw_core.backtest.csv_errors import BadCell, BadSheet
from dw_core.backtest.history import MOST_VALUES

MOST_BYTES, MOST_LINES = 20_000_000, 200_000
_DELIMITERS = "\t;|,"
"""The comma is last, since a file with any of the others may have commas in its numbers."""
_OPENING = 50
"""How many lines may come before the header."""
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|average|mean)\b", re.IGNORECASE)

Cells = dict[int, str]
"""One column's text, by line number."""


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_sheet(path: Path) -> dict[str, Cells]:
    """The cells of each column, by its name. Columns with no name are merged under the empty one."""
    text = _read_text(path)
    header, delimiter = _find_table(text)
    names = header.cells
    if len(names) * text.count("\n") > MOST_VALUES:
        raise BadSheet(f" has over {MOST_VALUES:,} cells. Leave out old lines, or some columns.")
    for name, uses in Counter(name.lower() for name in names if name).items():
        if uses > 1:
            raise BadCell(header.line, name, "names two columns. Rename one.")
    columns: dict[str, Cells] = {name: {} for name in names}
    for line, cells in _data_rows(text, header, delimiter):
        if len(cells) > len(names):
            problem = (
                f"lies beyond the header's {len(names)} columns. Quote values that contain {delimiter!r}."
            )
            raise BadCell(line, cells[-1], problem)
        for name, cell in zip_longest(names, cells, fillvalue=""):
            if name or not columns[name].get(line):
                columns[name][line] = cell
    return columns


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES or max(data.count(b"\n"), data.count(b"\r")) > MOST_LINES:
            raise BadSheet(
                f" is over {MOST_BYTES // 10**6} MB or {MOST_LINES:,} lines. "
                "Give one line for each period, not the table's rows."
            )
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise BadSheet(f" cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise BadSheet(' is not UTF-8 or UTF-16 text. Save it as "CSV UTF-8".') from None


def _read_rows(text: str, delimiter: str) -> Iterator[_Row]:
    """The rows, without empty ones, comments, and empty cells at the end."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith("# "):
                yield _Row(reader.line_num, cells)
    except csv.Error as error:
        raise BadSheet(f" line {reader.line_num}: {error}. Look for a quote that is not closed.") from None


def _find_table(text: str) -> tuple[_Row, str]:
    """The header above the rows with times, and the delimiter with which there is one.

    csv.Sniffer needs the same number of delimiters on nearly every line. Titles, notes and short rows
    defeat it.
    """
    for delimiter in _DELIMITERS:
        opening = list(islice(_read_rows(text, delimiter), _OPENING))
        if header := _find_header(opening):
            return header, delimiter
    raise BadSheet(
        ": there is no header with rows of dates and numbers under it. Write a first line such as "
        "day,row_count and then lines such as 2026-05-04,1200. In a spreadsheet, format dates as dates."
    )


def _find_header(rows: list[_Row]) -> _Row | None:
    """The first row of several cells that has no time, and has a column of times below it."""
    times = [_time_indexes(row) for row in rows]
    for index, row in enumerate(rows[:-1]):
        times_below = set.intersection(*times[index + 1 : index + 3])
        if len(row.cells) < 2 or times[index] or not times_below:
            continue
        # Of two rows that both name every column, the second gives units.
        if index > 0 and not times[index - 1] and _names_every_column(rows[index - 1], rows[index + 1]):
            return _Row(row.line, rows[index - 1].cells)
        return row
    return None


def _time_indexes(row: _Row) -> set[int]:
    return {index for index, cell in enumerate(row.cells) if is_time(cell)}


def _names_every_column(row: _Row, data_row: _Row) -> bool:
    return all(row.cells) and len(set(row.cells)) == len(row.cells) == len(data_row.cells)


def _data_rows(text: str, header: _Row, delimiter: str) -> list[_Row]:
    """The rows below the header, without repeats of it, totals, and notes under the table."""
    rows = []
    for row in _read_rows(text, delimiter):
        if row.line > header.line and row.cells != header.cells:
            rows.append(row)
    while len(rows[-1].cells) == 1 and not is_time(rows[-1].cells[0]):
        rows.pop()
    return [row for row in rows if not _is_total(row)]


def _is_total(row: _Row) -> bool:
    for cell in row.cells:
        if cell:
            return _TOTAL.match(cell) is not None and not _time_indexes(row)
    return False
