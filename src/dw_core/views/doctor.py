"""What `dw doctor` found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class Trial:
    subject: str
    status: Literal["ok", "note", "problem"]
    detail: str
    """For a problem, with its remedy."""
