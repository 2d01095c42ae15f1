"""Columns of numbers, with any decimal mark and grouping. What 1.234 means is never guessed."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from decimal import Decimal

from dw_core.backtest.csv_errors import BadCell

MARKS = {"point": (".", ","), "comma": (",", ".")}
"""The decimal mark, and the other one."""
_MISSING = frozenset(("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"))  # noqa: RUF001
_CURRENCY = re.compile(r"\s*[$€£¥]\s*|\s+(?=%)")


def _number_pattern(mark: str, other_mark: str) -> re.Pattern[str]:
    """A number with this decimal mark. Its digits may be grouped by the other, a space or an apostrophe."""
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[\{other_mark}\s'’])(?:\d{{2,3}}(?P=gap))*\d{{3}}"  # noqa: RUF001
    fraction = rf"(?:\{mark}\d*)?"
    exponent = r"(?:[eE][-+]?\d{1,3})?"
    return re.compile(rf"[-+]?(?=\{mark}?\d)(?:\d*|{grouped}){fraction}{exponent}%?")


_PATTERNS = {name: _number_pattern(*marks) for name, marks in MARKS.items()}

_Readings = dict[int, dict[str, float]]
"""By line, the number that a cell is with each decimal mark."""


def is_missing(text: str) -> bool:
    """Whether the cell is empty, or says that it has no value."""
    return text.lower() in _MISSING


def readings(text: str) -> dict[str, float]:
    """The number that the text is, by each decimal mark with which it is one."""
    bare = _CURRENCY.sub("", text[:100]).replace("\N{MINUS SIGN}", "-")
    bare = re.sub(r"^\((.+)\)$", r"-\1", bare)  # Accountants write -5 as (5).
    divisor = 100 if bare.endswith("%") else 1
    numbers = {}
    for name, (mark, _) in MARKS.items():
        match = _PATTERNS[name].fullmatch(bare)
        if match is None:
            continue
        digits = bare.removesuffix("%")
        if match["gap"]:
            digits = digits.replace(match["gap"], "")
        number = float(Decimal(digits.replace(mark, ".")) / divisor)
        if math.isfinite(number):
            numbers[name] = number
    return numbers


def read_numbers(
    columns: Mapping[str, Mapping[int, str]], decimal: str | None
) -> dict[str, dict[int, float]]:
    """The numbers, by column and line. Without `decimal`, each column must show its mark, or the file."""
    column_readings = {}
    column_marks = {}
    for name, cells in columns.items():
        column_readings[name] = {line: readings(text) for line, text in cells.items() if not is_missing(text)}
        column_marks[name] = _possible_marks(cells, column_readings[name], decimal)
    file_marks = set(MARKS).intersection(*column_marks.values())
    numbers = {}
    for name, cells in columns.items():
        numbers[name] = _only_numbers(cells, column_readings[name], file_marks or column_marks[name])
    return numbers


def _possible_marks(cells: Mapping[int, str], by_line: _Readings, decimal: str | None) -> set[str]:
    """The decimal marks with which every cell is a number. Raises BadCell if there is none."""
    possible, decided_by = set(MARKS), ""
    if decimal:
        possible, decided_by = {decimal}, f"--decimal {decimal}"
    for line, by_mark in by_line.items():
        if not by_mark:
            raise BadCell(line, cells[line], "is not a number. Correct it, or leave the cell empty.")
        remaining = possible.intersection(by_mark)
        if not remaining:
            raise BadCell(line, cells[line], f"has another decimal mark than {decided_by}. Make them agree.")
        if remaining != possible:
            possible, decided_by = remaining, f'"{cells[line]}" on line {line}'
    return possible


def _only_numbers(cells: Mapping[int, str], by_line: _Readings, marks: set[str]) -> dict[int, float]:
    """The number that each cell is with all of `marks`. Raises BadCell where they disagree."""
    numbers = {}
    for line, by_mark in by_line.items():
        candidates = {by_mark[mark] for mark in marks}
        if len(candidates) > 1:
            options = [f"{number:.10g} (--decimal {mark})" for mark, number in by_mark.items()]
            raise BadCell(line, cells[line], f"could be {' or '.join(options)}. Say which.")
        numbers[line] = candidates.pop()
    return numbers
