"""The answer that a baseline gives."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["learning", "ok", "warn", "break"]


@dataclass(frozen=True)
class Verdict:
    """How one value compares with its past.

    A value below `low` or above `high` breaks. Both are None while learning, as is the side that
    `direction` leaves open. `basis` says in a phrase where `expected` came from.
    """

    status: Status
    expected: float | None
    low: float | None
    high: float | None
    basis: str
