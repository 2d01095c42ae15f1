"""Keys that dbt declares with an allowance: for some rows only, as a mere warning, or up to a count."""

from __future__ import annotations

import operator
import re
from typing import NamedTuple

_CONDITION = re.compile(r"\s*(>=|<=|!=|<>|>|<|=)\s*(\d+(?:\.\d+)?)\s*")
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    "<>": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
ANY_REPEAT = "!= 0"


class KeyRule(NamedTuple):
    """A key, and when its repeats matter. The conditions are dbt's, on the number of keys that repeat."""

    columns: tuple[str, ...]
    where: str | None = None
    """The rows among which it is unique, if not all."""
    error_if: str | None = ANY_REPEAT
    """None if repeats never fail."""
    warn_if: str = ANY_REPEAT
    of_snapshot: bool = False

    @property
    def is_strict(self) -> bool:
        """Whether any repeat in the whole table is a failure."""
        return not self.where and self.error_if == ANY_REPEAT

    @property
    def counts_keys(self) -> bool:
        """Whether it matters how many keys repeat, and not just whether any does."""
        return not {self.error_if, self.warn_if} <= {ANY_REPEAT, None}


def read_condition(text: object) -> str | None:
    """An `error_if` or `warn_if` in one spelling. None if it is more than a comparison with a number."""
    match = _CONDITION.fullmatch(str(text or ANY_REPEAT))
    if not match:
        return None
    condition = f"{match[1]} {match[2]}"
    return ANY_REPEAT if condition in ("> 0", ">= 1", "<> 0") else condition


def is_met(condition: str | None, repeated_keys: int) -> bool:
    """Whether a condition from `read_condition` holds."""
    if condition is None:
        return False
    comparison, limit = condition.split()
    return bool(_COMPARISONS[comparison](repeated_keys, float(limit)))
