"""Choosing, among the places that wrong rows were traced to, those that are new.

Most columns have some NULLs and most models drop some rows on good days too. A cause is named only if the
counts leave no other reading.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dw_core.incidents.diagnosis import Finding

MATERIAL_SHARE = 0.25
"""The share of the change that a cause must answer for to be named beside another."""
SUFFICIENT_SHARE = 0.7
"""The share of the change that a cause must be able to answer for to be named alone."""
CLOSE_SHARE = 0.1
"""How far a count may be from the change, as a share of the change, and still match it closely."""


@dataclass(frozen=True)
class Suspect:
    """A place that some of the failed table's wrong rows were traced to."""

    rows: float
    """How many rows of the failed table it accounts for. An estimate, so not always whole."""
    label: str
    """Describes it in `ruled_out`. Suspects with the same label are the same suspect."""
    explain: Callable[[], Finding] | None = None
    """Gathers the evidence, which costs queries and so waits until the suspect is chosen.

    None if the rows were not followed to a cause.
    """


def matches_closely(rows: float, change: float) -> bool:
    """Whether `rows` is all but the same as `change`."""
    return abs(rows - change) <= CLOSE_SHARE * abs(change)


def new_causes(suspects: Sequence[Suspect], usual: float, excess: float) -> list[Suspect]:
    """Of suspects that together make `usual + excess` rows, those that made the excess. Largest first."""
    ranked = sorted(suspects, key=lambda suspect: -suspect.rows)
    # More than all the usual rows together cannot be usual.
    chosen = [suspect for suspect in ranked if suspect.rows - usual >= MATERIAL_SHARE * excess]
    if not chosen:
        chosen = _sole_explanation(ranked, excess)
    return [suspect for suspect in chosen if suspect.explain]


def _sole_explanation(suspects: Sequence[Suspect], excess: float) -> list[Suspect]:
    """The only suspect large enough to have made the excess, or else the only one that matches it closely."""
    large_enough = [suspect for suspect in suspects if suspect.rows >= SUFFICIENT_SHARE * excess]
    if len(large_enough) <= 1:
        return large_enough
    close = [suspect for suspect in large_enough if matches_closely(suspect.rows, excess)]
    if len(close) > 1:
        return []
    return close


def findings_of(suspects: Sequence[Suspect]) -> list[Finding]:
    """Gather the evidence on each suspect that was followed to a cause."""
    return [suspect.explain() for suspect in suspects if suspect.explain]
