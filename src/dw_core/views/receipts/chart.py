"""A series and its expected band, as an SVG that needs no script. `style.css` gives it its colours."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import groupby
from typing import Protocol

from markupsafe import Markup

from dw_core.checks.wording import show_number

WIDTH, HEIGHT = 400, 168
_LEFT, _TOP, _BOTTOM = 50, 16, 146
_MOST_DOTS = 60


class Plotted(Protocol):
    @property
    def at(self) -> datetime: ...
    @property
    def value(self) -> float: ...
    @property
    def outcome(self) -> str: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


@dataclass(frozen=True)
class _Scale:
    first: datetime
    last: datetime
    right: float
    low: float
    high: float

    def x(self, at: datetime) -> float:
        share = (at - self.first) / (self.last - self.first) if self.last > self.first else 0.5
        return round(_LEFT + 8 + share * (self.right - _LEFT - 16), 1)

    def y(self, value: float) -> float:
        # Halved, so that the widest range of floats does not overflow.
        share = (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        return round(_BOTTOM - min(1.0, max(0.0, share)) * (_BOTTOM - _TOP), 1)


def chart(
    label: str, check: str, points: Sequence[Plotted], *, after: float | None = None, width: int = WIDTH
) -> Markup:
    """`points` are oldest first. `after` is the value that verification found, drawn apart on the right."""
    if not points:
        return Markup()
    last = points[-1]
    # Early bands are wide, and would flatten the line. Only the latest must fit.
    fitted = [*(point.value for point in points), last.low, last.high, after]
    ticks = _ticks([value for value in fitted if value is not None and math.isfinite(value)])
    scale = _Scale(points[0].at, last.at, width - (6 if after is None else 50), ticks[0], ticks[-1])
    parts = [
        *_bands(points, scale),
        *_axes(check, ticks, points, scale, width),
        _tag("polyline", "line", points=" ".join(f"{scale.x(p.at)},{scale.y(p.value)}" for p in points)),
        *_dots(check, points, scale),
        *(() if after is None else _after(check, after, scale)),
    ]
    summary = f"{label}: {len(points)} values, the latest {show_number(check, last.value)} ({last.outcome!s})"
    frame = Markup('<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>')
    return frame.format(width, HEIGHT, summary, Markup().join(parts))


def _tag(name: str, role: str, content: str = "", **attributes: object) -> Markup:
    listed = Markup().join(Markup(' {}="{}"').format(key, value) for key, value in attributes.items())
    return Markup('<{0} class="{1}"{2}>{3}</{0}>').format(name, role, listed, content)


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that enclose the values."""
    low, high = (min(1e300, max(-1e300, value)) for value in (min(values), max(values)))
    if high - low <= max(abs(high) * 1e-9, 1e-12):
        margin = abs(high) / 10 if abs(high) > 1e-9 else 0.01
        low, high = (low - margin if abs(low) > 1e-9 else 0), high + margin
    # Room above and below shows where a band ends. It never takes the axis under zero.
    room = (high - low) / 20
    low, high = max(low - room, 0) if low >= 0 else low - room, high + room
    rough = (high - low) / 4.5
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    return [float(n * step) for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _tick_labels(check: str, ticks: Sequence[float]) -> list[str]:
    largest = max(map(abs, ticks))
    units = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
    size, unit = next((pair for pair in units if largest >= max(pair[0], 1e5)), (1.0, ""))
    if check == "null_rate":
        size, unit = 0.01, "%"
    places = max(0, -math.floor(math.log10((ticks[1] - ticks[0]) / size) + 1e-6))
    labels = [f"{tick / size:,.{places}f}{unit}" for tick in ticks]
    return labels if max(map(len, labels)) <= 8 else [f"{tick:.2g}" for tick in ticks]


def _axes(
    check: str, ticks: Sequence[float], points: Sequence[Plotted], scale: _Scale, width: int
) -> Iterator[Markup]:
    for tick, text in zip(ticks, _tick_labels(check, ticks), strict=True):
        yield _tag("path", "rule", d=f"M{_LEFT} {scale.y(tick)}H{width - 6}")
        yield _tag("text", "tick end", text, x=_LEFT - 6, y=round(scale.y(tick) + 3.5, 1))
    span = scale.last - scale.first
    pattern = "%b %H:%M" if timedelta() < span < timedelta(days=3) else "%b" if span.days < 300 else "%b %Y"
    room = math.inf
    for point in reversed(points):
        x, at = scale.x(point.at), point.at.astimezone(timezone.utc)
        if x <= room:
            room = x - (110 if "H" in pattern else 90 if "Y" in pattern else 76)
            place = "end" if x > scale.right - 30 else "middle"
            yield _tag(
                "text", f"tick {place}", f"{at.day} {at:{pattern}}", x=x + 8 * (place == "end"), y=HEIGHT - 6
            )


def _bands(points: Sequence[Plotted], scale: _Scale) -> Iterator[Markup]:
    """A band with one side runs to the chart's edge, and a stretch that was still learning has none."""
    for banded, group in groupby(points, lambda point: point.low is not None or point.high is not None):
        if not banded:
            continue
        edges = [
            (
                scale.x(p.at),
                _TOP if p.high is None else scale.y(p.high),
                _BOTTOM if p.low is None else scale.y(p.low),
            )
            for p in group
        ]
        (start, *opening), (end, *closing) = edges[0], edges[-1]
        spread = [(start - 4, *opening), *edges, (end + 4, *closing)]
        outline = [(x, top) for x, top, _ in spread] + [(x, bottom) for x, _, bottom in reversed(spread)]
        yield _tag("polygon", "band", points=" ".join(f"{x:g},{y:g}" for x, y in outline))


def _dots(check: str, points: Sequence[Plotted], scale: _Scale) -> Iterator[Markup]:
    """A failure differs in shape as well as colour, for printers and colour-blind readers."""
    for point in points:
        x, y, outcome = scale.x(point.at), scale.y(point.value), str(point.outcome)
        at = point.at.astimezone(timezone.utc)
        tip = Markup("<title>{}</title>").format(
            f"{at:%Y-%m-%d %H:%M}: {show_number(check, point.value)}, {outcome}"
        )
        if outcome == "fail":
            yield _tag("path", "dot fail", tip, d=f"M{x} {y}m0 -5.5l5.5 5.5l-5.5 5.5l-5.5 -5.5z")
        elif outcome == "warn" or len(points) <= _MOST_DOTS:
            yield _tag("circle", f"dot {outcome}", tip, cx=x, cy=y, r=3.5 if outcome == "warn" else 2)
    if (last := points[-1]).outcome == "fail":
        x, y = round(scale.x(last.at) - 10, 1), round(min(scale.y(last.value) + 4, _BOTTOM - 3), 1)
        yield _tag("text", "callout fail end", show_number(check, last.value), x=x, y=y)


def _after(check: str, value: float, scale: _Scale) -> Iterator[Markup]:
    x, y = scale.right + 24, scale.y(value)
    yield _tag("path", "divider", d=f"M{scale.right + 3} {_TOP}V{_BOTTOM}")
    yield _tag("circle", "dot after", cx=x, cy=y, r=4)
    if len(text := show_number(check, value)) <= 7:
        yield _tag("text", "callout after middle", text, x=x, y=round(y - 8, 1))
    yield _tag("text", "tick middle", "after", x=x, y=HEIGHT - 6)
