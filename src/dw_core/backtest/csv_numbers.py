"""Columns of numbers, with any decimal mark and grouping. What 1.234 means is never guessed."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from decimal import Decimal

from dw_core.backtest.csv_sheet import BadCell

MARKS = {"point": (".", ","), "comma": (",", ".")}
"""The decimal mark, and the other one."""
_MISSING = frozenset(("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"))  # noqa: RUF001
_DRESS = re.compile(r"\s*[$€£¥]\s*|\s+(?=%)")
_SHAPES = {
    name: re.compile(
        rf"[-+]?(?=\{mark}?\d)(?P<whole>\d*|[1-9]\d{{0,2}}(?P<gap>[\{other}\s'’])(?:\d{{2,3}}(?P=gap))*\d{{3}})"  # noqa: RUF001
        rf"(?:\{mark}\d*)?(?:[eE][-+]?\d{{1,3}})?%?"
    )
    for name, (mark, other) in MARKS.items()
}


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def readings(text: str) -> dict[str, float]:
    """The number that the text is, by each decimal mark with which it is one."""
    bare = _DRESS.sub("", text[:100]).replace("\N{MINUS SIGN}", "-")
    bare = re.sub(r"^\((.+)\)$", r"-\1", bare)
    found = {}
    for name, (mark, _) in MARKS.items():
        if shape := _SHAPES[name].fullmatch(bare):
            digits = bare.replace(shape["gap"] or "%", "").replace("%", "").replace(mark, ".")
            if math.isfinite(number := float(Decimal(digits) / (100 if bare.endswith("%") else 1))):
                found[name] = number
    return found


def read_numbers(
    columns: Mapping[str, Mapping[int, str]], decimal: str | None
) -> dict[str, dict[int, float]]:
    """By column and line. Without `decimal`, a column's numbers must show its mark, or the file's."""
    read = {
        name: {line: readings(text) for line, text in cells.items() if not is_missing(text)}
        for name, cells in columns.items()
    }
    marks = {name: _marks(columns[name], found, decimal) for name, found in read.items()}
    shared = set(MARKS).intersection(*marks.values())
    numbers: dict[str, dict[int, float]] = {name: {} for name in columns}
    for name, found in read.items():
        for line, each in found.items():
            first, *others = {each[mark] for mark in shared or marks[name]}
            if others:
                options = " or ".join(f"{n:.10g} (--decimal {mark})" for mark, n in each.items())
                raise BadCell(line, columns[name][line], f"could be {options}. Say which.")
            numbers[name][line] = first
    return numbers


def _marks(
    cells: Mapping[int, str], found: Mapping[int, Mapping[str, float]], decimal: str | None
) -> set[str]:
    possible, because = ({decimal}, f"--decimal {decimal}") if decimal else (set(MARKS), "")
    for line, each in found.items():
        if not each:
            raise BadCell(line, cells[line], "is not a number. Correct it, or leave the cell empty.")
        if not possible & each.keys():
            raise BadCell(line, cells[line], f"has another decimal mark than {because}. Make them agree.")
        if possible - each.keys():
            possible, because = possible & each.keys(), f'"{cells[line]}" on line {line}'
    return possible
