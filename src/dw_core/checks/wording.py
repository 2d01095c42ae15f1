"""Numbers and results as people read them."""

from __future__ import annotations

from dw_core.checks.results import VALUE_CHECKS, Result

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_NOT_SHARES = (None, "level", "spread", "variety")


def show_duration(seconds: float) -> str:
    """A duration in the unit that suits it, such as `45 s`, `36 h` or `2.5 days`."""
    if abs(seconds) >= 2 * _DAY:
        return f"{round(seconds / _DAY, 1):g} days"
    if abs(seconds) >= _HOUR:
        return f"{round(seconds / _HOUR, 1):g} h"
    if abs(seconds) >= _MINUTE:
        return f"{round(seconds / _MINUTE, 1):g} min"
    return f"{seconds:.0f} s"


def show_number(check: str, value: float | None) -> str:
    """A value in the unit of its check: a percentage, a duration or a plain number."""
    if value is None:
        return "-"
    if check in ("null_rate", "share"):
        return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"
    if check == "freshness":
        return show_duration(value)
    if value == int(value) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.4g}"


def unit_of(result: Result) -> str:
    """What `show_number` takes to show a result's numbers."""
    if result.check in VALUE_CHECKS and result.name not in _NOT_SHARES:
        return "share"
    return result.check


def show_value(result: Result) -> str:
    """A result's value, in the warehouse's own digits where a float would lose some."""
    return result.exact or show_number(unit_of(result), result.value)


def show_range(result: Result) -> str:
    """The values that would not fail, such as `at most 5` or `875 to 1,125`. Empty if there is no bound."""
    if result.low is None and result.high is None:
        return ""
    low = show_number(unit_of(result), result.low)
    high = show_number(unit_of(result), result.high)
    if result.low is None:
        return f"at most {high}"
    if result.high is None:
        return f"at least {low}"
    if result.low == result.high:
        return low
    return f"{low} to {high}"


def describe(result: Result) -> str:
    """Put a result in one line, such as `null_rate region is 30.4%, expected 0.0% to 1.0%`.

    Args:
        result: One of a report's or a failure's results.
    """
    if result.value is None:
        return f"{result.label}: {result.detail}"
    if result.check in VALUE_CHECKS and result.query:  # Its detail is a sentence of its own.
        return result.detail
    line = f"{result.label} is {show_value(result)}"
    bounds = show_range(result)
    if bounds:
        line += f", expected {bounds}"
    if result.detail:
        line += f" ({result.detail})"
    return line
