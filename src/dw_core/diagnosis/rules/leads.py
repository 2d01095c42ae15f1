"""Which of the measured causes is the new one.

Most columns have some NULLs and most models drop some rows on good days too. A cause is named only if the
counts leave no other reading.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dw_core.incidents.diagnosis import Finding

MATERIAL = 0.25
"""The share of the change that a cause must answer for to be named beside another."""
SUFFICIENT = 0.7
"""The share of the change that a cause must be able to answer for to be named alone."""
CLOSE = 0.1


@dataclass(frozen=True)
class Lead:
    weight: float
    """How many rows of the failed table it accounts for."""
    label: str
    finding: Callable[[], Finding] | None = None
    """Gathers the evidence, which is worth doing only once it is chosen. None where the trail was lost."""


def fits(weight: float, change: float) -> bool:
    return abs(weight - change) <= CLOSE * abs(change)


def new_causes(leads: Sequence[Lead], usual: float, excess: float) -> list[Lead]:
    """Of leads that together make `usual + excess` rows, those that made the excess. Largest first."""
    ranked = sorted(leads, key=lambda lead: -lead.weight)
    # More than all the usual rows together cannot be usual.
    chosen = [lead for lead in ranked if lead.weight - usual >= MATERIAL * excess]
    if not chosen:
        chosen = [lead for lead in ranked if lead.weight >= SUFFICIENT * excess]
        if len(chosen) > 1:
            chosen = [lead for lead in chosen if fits(lead.weight, excess)]
        if len(chosen) > 1:
            return []
    return [lead for lead in chosen if lead.finding]
