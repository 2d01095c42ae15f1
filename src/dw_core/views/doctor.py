"""What `dw doctor` found."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from dw_core.views.json_values import Json


@dataclass(frozen=True)
class Trial:
    """How one part of the set-up, such as the store or an alert route, answered when it was tried."""

    subject: str
    status: Literal["ok", "note", "problem"]
    detail: str
    """For a problem, with its remedy."""


def trials_json(trials: Iterable[Trial]) -> Json:
    """What `dw doctor --json` prints."""
    entries = [{"subject": trial.subject, "status": trial.status, "detail": trial.detail} for trial in trials]
    return {"trials": entries}
