"""Failures that a masking policy explains. They say nothing of the data, so they only warn."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from dw_core.checks.inputs import Profile
from dw_core.checks.results import Outcome, Result


def excuse_masked(results: Iterable[Result], profile: Profile, masked: Collection[str]) -> list[Result]:
    """The results, with a warning for each failure that comes of a mask that gives NULLs or one value.

    A policy may let dw-gate's role see the real values, so any other failure of a masked column stands.
    """
    excused = []
    for result in results:
        column = _masked_column(result, profile, masked) if result.outcome is Outcome.FAIL else None
        if column:
            detail = f"{column} is masked, so its real values cannot be judged"
            excused.append(replace(result, outcome=Outcome.WARN, detail=detail))
        else:
            excused.append(result)
    return excused


def _masked_column(failure: Result, profile: Profile, masked: Collection[str]) -> str | None:
    """The column whose mask explains the failure, if there is one."""
    if failure.check == "null_rate" and failure.column in masked:
        # A mask that gives one value gives it in place of NULLs too.
        return failure.column if failure.value in (0, 1) else None
    if failure.check != "unique":
        return None
    if failure.column in masked:
        return failure.column if _has_one_value(failure, profile) else None
    # The count of a key of several columns does not show how many values each has.
    for key in profile.surplus:
        if ", ".join(key) == failure.column:
            return next((name for name in key if name in masked), None)
    return None


def _has_one_value(failure: Result, profile: Profile) -> bool:
    null_rate = profile.null_rates.get(failure.column or "")
    filled = profile.rows
    if isinstance(null_rate, float):
        filled = round(profile.rows * (1 - null_rate))
    return (failure.value or 0) >= filled - 1
