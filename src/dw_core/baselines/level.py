"""Forecasts for a series that moves around a level: most row counts, shares and amounts."""

from __future__ import annotations

from dataclasses import replace

from dw_core.baselines.band import Band, Forecast, Ruler
from dw_core.baselines.days import YEAR_END
from dw_core.baselines.noise import Noise, measure
from dw_core.baselines.pattern import find_cycle, find_slope
from dw_core.baselines.replay import CONFIRMING_RUNS, Replay, replay
from dw_core.baselines.scales import Scale
from dw_core.baselines.timeline import DAY, Moment, Placing, Timeline

# Errors are taken from eight weeks of daily runs, or two of hourly ones.
_DAILY_ERRORS, _HOURLY_ERRORS = 56, 336
_HOLIDAY_SLACK = 2.0
# After a long gap or an accepted jump, the level is less sure.
_UNSURE = 1.5


class Level:
    def __init__(self, line: Timeline, values: list[float], scale: Scale, accepted: frozenset[int]) -> None:
        self._line, self._scale = line, scale
        self._seen = (min(values), max(values))
        self._placing: Placing | None = None
        self._slope = 0.0
        if self._seen[0] == self._seen[1]:  # most null rates of a wide table, so worth a short cut
            self._positions = scale.forward(values[:1]) * len(values)
            self._past = Replay(self._positions[0], {}, {}, [0.0] * len(values), [], {})
            return
        positions = scale.forward(values)
        self._placing = find_cycle(line, positions, accepted)
        self._slope = slope = find_slope(line, positions, self._placing, accepted)
        if slope:
            end = line.stamps[-1]
            positions = [p + slope * (end - stamp) for p, stamp in zip(positions, line.stamps, strict=True)]
        self._positions = positions
        self._past = replay(positions, self._placing.slots if self._placing else None, line.special, accepted)

    def bands(self, at: Moment, width: float, rows: float | None = None, patience: float = 1.0) -> list[Band]:
        """The likeliest band, then any that an accepted jump leaves open."""
        ruler = Ruler(self._scale, self._seen, width, patience, rows)
        forecast = self._on_special_day(self._in_month(self._forecast(at), at), at)
        return [ruler.band(each) for each in self._after_jump(forecast, at)]

    def _forecast(self, at: Moment) -> Forecast:
        line, past, placing = self._line, self._past, self._placing
        ahead = at.stamp - line.stamps[-1]
        in_turn = ahead < 1.5 * line.pace
        trend = self._slope * min(ahead, line.stamps[-1] - line.stamps[0])
        slot = placing.cycle.slot(at.local) if placing else 0
        plain = past.level + trend + past.seasons.get(slot, 0.0)
        noise = self._noise(slot, in_turn)

        # Whatever moved the last run may still be at work, and what happened a cycle ago may happen again.
        precedents = [plain + noise.latest, *(self._positions[run] + trend for run in self._likes(at))]
        if not in_turn:
            precedents.append(plain - trend)
        if placing and slot not in past.seasons:
            precedents += [plain + season for season in past.seasons.values()]
        reach = noise.reach * min(_UNSURE, max(1.0, ahead / line.pace) ** 0.25)
        return Forecast(plain + noise.carried, reach, self._basis(at, slot), tuple(precedents))

    def _noise(self, slot: int, in_turn: bool) -> Noise:
        slots = self._placing.slots if self._placing and self._scale.in_ratios else None
        runs = _DAILY_ERRORS if self._line.pace > DAY / 2 else _HOURLY_ERRORS
        return measure(self._past, slots, slot, runs=runs, next_in_turn=in_turn)

    def _likes(self, at: Moment) -> list[int]:
        """The same run in the last cycle, and in each cycle that is not yet learned."""
        moved = max((run for run, jump in self._past.jumps.items() if jump.lasting), default=0)
        runs = []
        for placing in self._line.placings:
            run = placing.latest.get(placing.cycle.slot(at.local), -1)
            if run >= moved:
                runs.append(run)
            if placing is self._placing:
                break
        return runs

    def _basis(self, at: Moment, slot: int) -> str:
        if self._placing and slot in self._past.peers:
            basis = (
                f"{self._placing.cycle.name(at.local, self._past.peers[slot])}, scaled to the recent level"
            )
        else:
            basis = f"the last {len(self._positions)} runs"
        if self._slope:
            basis += f", with a {'rising' if self._slope > 0 else 'falling'} trend"
        return basis

    def _in_month(self, forecast: Forecast, at: Moment) -> Forecast:
        """Allows for what happened on the same day of earlier months."""
        runs = self._line.same_in_month(at)
        moves = [self._past.surprise(run) for run in runs]
        centre = forecast.centre
        if at.day.edges:
            forecast = replace(
                forecast, precedents=(*forecast.precedents, *(centre + move for move in moves))
            )
        if len(moves) < 2 or moves[-1] * moves[-2] <= 0:
            return forecast
        if min(abs(moves[-1]), abs(moves[-2])) <= forecast.reach:
            return forecast
        day = "this end of the month" if at.day.edges else "this day of the month"
        return replace(
            forecast,
            centre=centre + (moves[-1] + moves[-2]) / 2,
            precedents=tuple(centre + move for move in moves[-2:]),
            excuses=(centre, *forecast.precedents),
            basis=f"{forecast.basis}, adjusted for {day}",
        )

    def _on_special_day(self, forecast: Forecast, at: Moment) -> Forecast:
        line, placing = self._line, self._placing
        occasion, off = at.day.occasion, at.day.off
        if placing and placing.cycle.length == DAY and at.weekend not in line.parts_of_week:
            occasion, off = "a part of the week not yet seen", True
        # Holidays change how much happens, not its make-up; and only people's series mind the year's end.
        if not occasion or self._scale.kind == "share" or (occasion == YEAR_END and not placing):
            return forecast
        precedents = list(forecast.precedents)
        if off:
            precedents += [forecast.centre + move for move in self._days_off(at)]
        return replace(
            forecast,
            precedents=tuple(precedents),
            slack=_HOLIDAY_SLACK,
            basis=f"{forecast.basis}, widened for {occasion}",
        )

    def _days_off(self, at: Moment) -> list[float]:
        """How far a day off may move the series: to any other day's level, or as an accepted one did."""
        past, moments = self._past, self._line.moments
        moves = [jump.size for run, jump in past.jumps.items() if moments[run].day.off and not jump.lasting]
        if self._placing:
            cycle = self._placing.cycle
            slot, per_day = cycle.slot(at.local), cycle.per_day
            own = past.seasons.get(slot, 0.0)
            others = [
                season - own
                for other, season in past.seasons.items()
                if cycle.length == DAY or other % per_day == slot % per_day
            ]
            # A day off is never busier in all, though its small hours may be.
            moves += [move for move in others if move < 0 or per_day > 1]
        return moves

    def _after_jump(self, forecast: Forecast, at: Moment) -> list[Forecast]:
        """Keeps both the new level and the old one open, until every slot has shown which it follows."""
        if not self._past.jumps:
            return [forecast]
        run = max(self._past.jumps)
        jump, line = self._past.jumps[run], self._line
        since = len(line.stamps) - 1 - run
        cycle = self._placing.cycle.length if self._placing else 0.0
        if since >= CONFIRMING_RUNS and at.stamp - line.stamps[run] > cycle + line.pace / 2:
            return [forecast]
        when = f"{line.moments[run].local:%Y-%m-%d}"
        new, old = f"the level accepted on {when}", f"the level before {when}"
        shift = -jump.size if jump.lasting else jump.size
        other = Forecast(
            forecast.centre + shift, forecast.reach, old if jump.lasting else new, slack=forecast.slack
        )
        if jump.lasting:
            forecast = replace(forecast, reach=forecast.reach * _UNSURE, basis=f"{new} and {forecast.basis}")
        return [forecast, other]
