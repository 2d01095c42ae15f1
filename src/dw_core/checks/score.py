"""One number for how a table did in a run."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable

from dw_core.checks.results import Outcome, Result

_CREDIT = {Outcome.PASS: 1.0, Outcome.WARN: 0.5, Outcome.FAIL: 0.0, Outcome.ERROR: 0.0}


def quality_score(results: Iterable[Result]) -> int | None:
    """Score a run from 0 to 100, or None if nothing was judged.

    Each kind of check weighs the same, so a wide table's null rates cannot hide its key.
    """
    credits_by_check: dict[str, list[float]] = defaultdict(list)
    for result in results:
        if result.outcome in _CREDIT:
            credits_by_check[result.check].append(_CREDIT[result.outcome])
    if not credits_by_check:
        return None
    check_means = [sum(credits) / len(credits) for credits in credits_by_check.values()]
    mean = sum(check_means) / len(check_means)
    return math.floor(round(100 * mean, 9))
