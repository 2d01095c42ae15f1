"""A difference as JSON, and as lines for people."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from dw_core.parity.difference import Difference, SampleRow


def status_of(difference: Difference) -> str:
    """`same`, `different`, or `unknown` if neither is proven."""
    if difference.is_different:
        return "different"
    return "same" if difference.is_same else "unknown"


def difference_json(difference: Difference) -> dict[str, Any]:
    """The keys are public."""
    return {
        "status": status_of(difference),
        "key": list(difference.key),
        "left_rows": difference.left_rows,
        "right_rows": difference.right_rows,
        "only_left": difference.only_left,
        "only_right": difference.only_right,
        "changed": difference.changed,
        "columns": dict(difference.columns),
        "only_left_columns": list(difference.only_left_columns),
        "only_right_columns": list(difference.only_right_columns),
        "retyped": [
            {"column": each.column, "left": each.left, "right": each.right, "compatible": each.is_compatible}
            for each in difference.retyped
        ],
        "complete": difference.is_complete,
        "doubts": list(difference.doubts),
        "notes": list(difference.notes),
        "samples": [asdict(sample) for sample in difference.samples],
    }


def headline(difference: Difference, left: str, right: str) -> str:
    verdicts = {"same": "are the same", "different": "differ", "unknown": "could not be proven the same"}
    matched = f"by {', '.join(difference.key)}" if difference.key else "as whole rows"
    return f"{left} and {right} {verdicts[status_of(difference)]}, compared {matched}."


def row_lines(difference: Difference, left: str, right: str) -> Iterator[str]:
    yield f"{difference.left_rows:,} in {left}, {difference.right_rows:,} in {right}"
    at_least = "" if difference.is_complete else "at least "
    counts = (
        (difference.only_left, f"only in {left}"),
        (difference.only_right, f"only in {right}"),
        (difference.changed, "changed"),
    )
    for count, what in counts:
        if count:
            yield f"{at_least}{count:,} {what}"


def column_lines(difference: Difference, left: str, right: str) -> Iterator[str]:
    for name in difference.only_left_columns:
        yield f"{name}: only in {left}"
    for name in difference.only_right_columns:
        yield f"{name}: only in {right}"
    for name, count in sorted(difference.columns.items(), key=lambda item: -item[1]):
        yield f"{name}: {count:,} changed"
    for each in sorted(difference.retyped, key=lambda each: each.is_compatible):
        remark = ", which is allowed" if each.is_compatible else ""
        yield f"{each.column}: {each.left} against {each.right}{remark}"


def sample_lines(sample: SampleRow) -> list[str]:
    """The left row after a minus sign, and the right one after a plus sign."""
    sides = (("-", sample.left), ("+", sample.right))
    return [f"{sign} {_values(row)}" for sign, row in sides if row is not None]


def _values(row: Mapping[str, str | None]) -> str:
    return ", ".join(f"{name}={'NULL' if value is None else repr(value)}" for name, value in row.items())
