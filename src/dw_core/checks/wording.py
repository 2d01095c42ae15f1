"""Numbers and results as people read them."""

from __future__ import annotations

from dw_core.checks.results import Result


def show_duration(seconds: float) -> str:
    for unit, length, from_size in (("days", 86400, 172800), ("h", 3600, 3600), ("min", 60, 60)):
        if abs(seconds) >= from_size:
            return f"{round(seconds / length, 1):g} {unit}"
    return f"{seconds:.0f} s"


def show_number(check: str, value: float | None) -> str:
    if value is None:
        return "-"
    if check == "null_rate":
        return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"
    if check == "freshness":
        return show_duration(value)
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 1000 else f"{value:.4g}"


def show_value(result: Result) -> str:
    return result.exact or show_number(result.check, result.value)


def show_range(result: Result) -> str:
    low, high = (show_number(result.check, bound) for bound in (result.low, result.high))
    if result.low is None:
        return "" if result.high is None else f"at most {high}"
    if result.low == result.high:
        return low
    return f"at least {low}" if result.high is None else f"{low} to {high}"


def describe(result: Result) -> str:
    """For example: `null_rate region is 30.4%, expected 0.0% to 1.0% (the last 30 runs)`."""
    if result.value is None:
        return f"{result.label}: {result.detail}"
    expected = f", expected {bounds}" if (bounds := show_range(result)) else ""
    return f"{result.label} is {show_value(result)}{expected}{f' ({result.detail})' if result.detail else ''}"
