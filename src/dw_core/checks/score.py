"""One number for how a table did in a run."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable

from dw_core.checks.results import Outcome, Result

_CREDIT = {Outcome.PASS: 1.0, Outcome.WARN: 0.5, Outcome.FAIL: 0.0, Outcome.ERROR: 0.0}


def quality_score(results: Iterable[Result]) -> int | None:
    """From 0 to 100. Each kind of check weighs the same, so a wide table's null rates cannot hide its key."""
    kinds: dict[str, list[float]] = defaultdict(list)
    for result in results:
        if result.outcome in _CREDIT:
            kinds[result.check].append(_CREDIT[result.outcome])
    if not kinds:
        return None
    mean = sum(sum(credits) / len(credits) for credits in kinds.values()) / len(kinds)
    return math.floor(round(100 * mean, 9))
