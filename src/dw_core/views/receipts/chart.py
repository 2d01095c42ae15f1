"""A series and its expected band, as an SVG that needs no script. `style.css` gives it its colours."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import groupby
from typing import NamedTuple, Protocol

from markupsafe import Markup

from dw_core.checks.wording import show_number
from dw_core.views.receipts.ticks import power_label, powers_of_ten_for, tick_labels, ticks_for

WIDTH, HEIGHT = 400, 168
_LEFT, _TOP, _BOTTOM = 50, 16, 146
_MOST_DOTS = 60
_LONGEST_CALLOUT = 7
_LOGARITHMIC_FROM = 10


class Plotted(Protocol):
    """A point of a series: a receipt's, the store's or a backtest's."""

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
    """Turns times and values into positions on the chart."""

    first: datetime
    last: datetime
    right: float
    low: float
    high: float
    is_logarithmic: bool

    def x(self, at: datetime) -> float:
        share = (at - self.first) / (self.last - self.first) if self.last > self.first else 0.5
        return round(_LEFT + 8 + share * (self.right - _LEFT - 16), 1)

    def y(self, value: float) -> float:
        if self.is_logarithmic:
            bottom, top = math.log(self.low), math.log(self.high)
            share = (math.log(max(value, self.low)) - bottom) / (top - bottom)
        else:
            # Halved, so that the widest range of floats does not overflow.
            share = (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        return round(_BOTTOM - min(1.0, max(0.0, share)) * (_BOTTOM - _TOP), 1)


class _BandEdge(NamedTuple):
    """Where the band lies at one point in time."""

    x: float
    top: float
    bottom: float


def chart(
    label: str, check: str, points: Sequence[Plotted], *, after: float | None = None, width: int = WIDTH
) -> Markup:
    """Draw `points`, oldest first. `after` is the value that verification found, drawn apart on the right."""
    if not points:
        return Markup()
    last = points[-1]
    values = _values_to_fit(points, after)
    # A size in the wrong unit would flatten its history and its band into one line.
    is_logarithmic = check == "values" and 0 < _LOGARITHMIC_FROM * min(values) < max(values)
    ticks = powers_of_ten_for(values) if is_logarithmic else ticks_for(values)
    right_margin = 6 if after is None else 50
    scale = _Scale(points[0].at, last.at, width - right_margin, ticks[0], ticks[-1], is_logarithmic)
    line = " ".join(f"{scale.x(point.at)},{scale.y(point.value)}" for point in points)
    parts = [
        *_bands(points, scale),
        *_value_axis(check, ticks, scale, width),
        *_time_axis(points, scale),
        _tag("polyline", "line", points=line),
        *_dots(check, points, scale),
    ]
    if last.outcome == "fail":
        parts.append(_failure_callout(check, last, scale))
    if after is not None:
        parts += _verified_value(check, after, scale)
    summary = f"{label}: {len(points)} values, the latest {show_number(check, last.value)} ({last.outcome!s})"
    frame = Markup('<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>')
    return frame.format(width, HEIGHT, summary, Markup().join(parts))


def _values_to_fit(points: Sequence[Plotted], after: float | None) -> list[float]:
    """Every value, and only the latest band: early bands are wide, and would flatten the line."""
    values: list[float | None] = [point.value for point in points]
    values += [points[-1].low, points[-1].high, after]
    return [value for value in values if value is not None and math.isfinite(value)]


def _tag(name: str, role: str, content: str = "", **attributes: object) -> Markup:
    """An SVG element whose class is `role`, with its content and attributes escaped."""
    listed = Markup().join(Markup(' {}="{}"').format(key, value) for key, value in attributes.items())
    return Markup('<{0} class="{1}"{2}>{3}</{0}>').format(name, role, listed, content)


def _value_axis(check: str, ticks: Sequence[float], scale: _Scale, width: int) -> Iterator[Markup]:
    if scale.is_logarithmic:
        labels = [power_label(tick) for tick in ticks]
        yield _tag("text", "tick", "logarithmic scale", x=_LEFT, y=_TOP - 5)
    else:
        labels = tick_labels(check, ticks)
    for tick, text in zip(ticks, labels, strict=True):
        yield _tag("path", "rule", d=f"M{_LEFT} {scale.y(tick)}H{width - 6}")
        yield _tag("text", "tick end", text, x=_LEFT - 6, y=round(scale.y(tick) + 3.5, 1))


def _time_axis(points: Sequence[Plotted], scale: _Scale) -> Iterator[Markup]:
    """Label the latest point, and going back from it each one that there is room for."""
    pattern, label_width = _time_format(scale.last - scale.first)
    free_up_to = math.inf
    for point in reversed(points):
        x = scale.x(point.at)
        if x > free_up_to:
            continue
        free_up_to = x - label_width
        at = point.at.astimezone(timezone.utc)
        text = f"{at.day} {at:{pattern}}"
        if x > scale.right - 30:
            yield _tag("text", "tick end", text, x=x + 8, y=HEIGHT - 6)
        else:
            yield _tag("text", "tick middle", text, x=x, y=HEIGHT - 6)


def _time_format(span: timedelta) -> tuple[str, int]:
    """What follows the day in a label, and how wide that makes it."""
    if timedelta() < span < timedelta(days=3):
        return "%b %H:%M", 110
    if span.days < 300:
        return "%b", 76
    return "%b %Y", 90


def _bands(points: Sequence[Plotted], scale: _Scale) -> Iterator[Markup]:
    """Shade the expected range. A stretch that was still learning has none."""
    for banded, stretch in groupby(points, lambda point: point.low is not None or point.high is not None):
        if not banded:
            continue
        edges = [_band_edge(point, scale) for point in stretch]
        # It overhangs both ends, so that the band of a single point shows too.
        first, last = edges[0], edges[-1]
        edges = [first._replace(x=first.x - 4), *edges, last._replace(x=last.x + 4)]
        along_top = [f"{edge.x:g},{edge.top:g}" for edge in edges]
        back_along_bottom = [f"{edge.x:g},{edge.bottom:g}" for edge in reversed(edges)]
        yield _tag("polygon", "band", points=" ".join(along_top + back_along_bottom))


def _band_edge(point: Plotted, scale: _Scale) -> _BandEdge:
    """A band with one side runs to the chart's edge."""
    top = _TOP if point.high is None else scale.y(point.high)
    bottom = _BOTTOM if point.low is None else scale.y(point.low)
    return _BandEdge(scale.x(point.at), top, bottom)


def _dots(check: str, points: Sequence[Plotted], scale: _Scale) -> Iterator[Markup]:
    """Mark the points. A failure differs in shape as well as colour, for printers and the colour-blind."""
    for point in points:
        x, y, outcome = scale.x(point.at), scale.y(point.value), str(point.outcome)
        at = point.at.astimezone(timezone.utc)
        description = f"{at:%Y-%m-%d %H:%M}: {show_number(check, point.value)}, {outcome}"
        tip = Markup("<title>{}</title>").format(description)
        if outcome == "fail":
            yield _tag("path", "dot fail", tip, d=f"M{x} {y}m0 -5.5l5.5 5.5l-5.5 5.5l-5.5 -5.5z")
        elif outcome == "warn":
            yield _tag("circle", "dot warn", tip, cx=x, cy=y, r=3.5)
        elif len(points) <= _MOST_DOTS:
            yield _tag("circle", f"dot {outcome}", tip, cx=x, cy=y, r=2)


def _failure_callout(check: str, point: Plotted, scale: _Scale) -> Markup:
    x = round(scale.x(point.at) - 10, 1)
    y = round(min(scale.y(point.value) + 4, _BOTTOM - 3), 1)
    return _tag("text", "callout fail end", show_number(check, point.value), x=x, y=y)


def _verified_value(check: str, value: float, scale: _Scale) -> Iterator[Markup]:
    x, y = scale.right + 24, scale.y(value)
    yield _tag("path", "divider", d=f"M{scale.right + 3} {_TOP}V{_BOTTOM}")
    yield _tag("circle", "dot after", cx=x, cy=y, r=4)
    text = show_number(check, value)
    if len(text) <= _LONGEST_CALLOUT:
        yield _tag("text", "callout after middle", text, x=x, y=round(y - 8, 1))
    yield _tag("text", "tick middle", "after", x=x, y=HEIGHT - 6)
