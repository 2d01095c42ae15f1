"""Finding the table in a CSV file, under whatever a spreadsheet put around it."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from dw_core.backtest.history import MOST_VALUES
from dw_core.errors import DwError

MOST_BYTES, MOST_LINES = 20_000_000, 200_000
_OPENING = 50
"""How many lines may come before the header."""
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|average|mean)\b", re.IGNORECASE)

Row = tuple[int, list[str]]


class BadSheet(DwError):
    """The message follows the file's name."""


class BadCell(BadSheet):
    def __init__(self, line: int, text: str, problem: str) -> None:
        super().__init__(f' line {line}: "{text[:60]}" {problem}')


def read_sheet(path: Path, is_time: Callable[[str], bool]) -> dict[str, dict[int, str]]:
    """The cells of each column, by line. The header is just above the rows with times."""
    text = _text(path)
    for delimiter in "\t;|,":
        if header := _header(list(islice(_rows(text, delimiter), _OPENING)), is_time):
            break
    else:
        raise BadSheet(
            ": there is no header with rows of dates and numbers under it. Write a first line such as "
            "day,row_count and then lines such as 2026-05-04,1200. In a spreadsheet, format dates as dates."
        )
    first, names = header
    if len(names) * text.count("\n") > MOST_VALUES:
        raise BadSheet(f" has over {MOST_VALUES:,} cells. Leave out old lines, or some columns.")
    for name, times in Counter(name.lower() for name in names if name).items():
        if times > 1:
            raise BadCell(first, name, "names two columns. Rename one.")
    rows = [row for row in _rows(text, delimiter) if row[0] > first and row[1] != names]
    while len(rows[-1][1]) == 1 and not is_time(rows[-1][1][0]):  # Notes under the table.
        rows.pop()
    columns: dict[str, dict[int, str]] = {name: {} for name in names}
    for line, cells in rows:
        if _TOTAL.match(next(filter(None, cells))) and not any(map(is_time, cells)):
            continue
        if len(cells) > len(names):
            problem = (
                f"lies beyond the header's {len(names)} columns. Quote values that contain {delimiter!r}."
            )
            raise BadCell(line, cells[-1], problem)
        for index, name in enumerate(names):
            if name or not columns[name].get(line):
                columns[name][line] = cells[index] if index < len(cells) else ""
    return columns


def _text(path: Path) -> str:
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


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Without empty rows, comments, and empty cells at the end."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not cells[0].startswith("# "):
                yield reader.line_num, cells
    except csv.Error as error:
        raise BadSheet(f" line {reader.line_num}: {error}. Look for a quote that is not closed.") from None


def _header(rows: list[Row], is_time: Callable[[str], bool]) -> Row | None:
    times = [{index for index, cell in enumerate(cells) if is_time(cell)} for _, cells in rows]
    for n, row in enumerate(rows[:-1]):
        if len(row[1]) > 1 and not times[n] and set.intersection(*times[n + 1 : n + 3]):
            # Of two rows that both name every column, the second gives units.
            above = rows[n - 1][1] if n and not times[n - 1] else []
            is_units = all(above) and len(set(above)) == len(above) == len(rows[n + 1][1])
            return (row[0], above) if is_units else row
    return None
