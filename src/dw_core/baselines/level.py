"""Forecasts for a series that moves around a level: most row counts, shares and amounts."""

from __future__ import annotations

from dataclasses import replace

from dw_core.baselines.band import Band, BandBuilder, Forecast
from dw_core.baselines.days import YEAR_END
from dw_core.baselines.noise import Noise, measure_noise
from dw_core.baselines.pattern import find_cycle, find_slope
from dw_core.baselines.replay import CONFIRMING_RUNS, Replay, replay
from dw_core.baselines.scales import Scale
from dw_core.baselines.timeline import DAY, Placement, RunTime, Timeline

# Errors are taken from eight weeks of daily runs, or two of hourly ones.
_DAILY_ERRORS, _HOURLY_ERRORS = 56, 336
_HOLIDAY_WIDENING = 2.0
# After a long gap or an accepted jump, the level is less sure.
_UNSURE_WIDENING = 1.5


class LevelModel:
    """Forecasts a series from its recent level, its cycle, its trend and the calendar."""

    def __init__(
        self, timeline: Timeline, values: list[float], scale: Scale, accepted: frozenset[int]
    ) -> None:
        self._timeline, self._scale = timeline, scale
        self._seen = (min(values), max(values))
        self._placement: Placement | None = None
        self._slope = 0.0
        if self._seen[0] == self._seen[1]:  # most null rates of a wide table, so worth a short cut
            self._positions = scale.to_positions(values[:1]) * len(values)
            self._replay = Replay(self._positions[0], {}, {}, [0.0] * len(values), [], {})
            return
        positions = scale.to_positions(values)
        self._placement = find_cycle(timeline, positions, accepted)
        self._slope = find_slope(timeline, positions, self._placement, accepted)
        if self._slope:
            positions = _without_trend(positions, timeline.timestamps, self._slope)
        self._positions = positions
        slots = self._placement.slots if self._placement else None
        self._replay = replay(positions, slots, timeline.special, accepted)

    def bands(
        self, at: RunTime, width: float, rows: float | None = None, least_move_factor: float = 1.0
    ) -> list[Band]:
        """The likeliest band, then any that an accepted jump leaves open."""
        forecast = self._forecast(at)
        forecast = self._adjust_for_day_of_month(forecast, at)
        forecast = self._widen_for_special_day(forecast, at)
        builder = BandBuilder(self._scale, self._seen, width, least_move_factor, rows)
        return [builder.band(each) for each in self._forecasts_after_jump(forecast, at)]

    def _forecast(self, at: RunTime) -> Forecast:
        """The forecast for an ordinary day: the level, the trend, the season and part of the last error."""
        timeline, placement, seasons = self._timeline, self._placement, self._replay.seasons
        ahead = at.timestamp - timeline.timestamps[-1]
        is_next_run = ahead < 1.5 * timeline.interval
        trend = self._slope * min(ahead, timeline.span)
        slot = placement.cycle.slot(at.local) if placement else 0
        usual = self._replay.level + trend + seasons.get(slot, 0.0)
        noise = self._noise(slot, is_next_run)

        # Whatever moved the last run may still be at work, and what happened a cycle ago may happen again.
        precedents = [usual + noise.latest]
        for run in self._runs_a_cycle_ago(at):
            precedents.append(self._positions[run] + trend)
        if not is_next_run:  # The trend may have stopped during the gap.
            precedents.append(usual - trend)
        if placement and slot not in seasons:  # A slot not yet seen may be like any other.
            precedents += [usual + season for season in seasons.values()]

        runs_ahead = max(1.0, ahead / timeline.interval)
        reach = noise.reach * min(_UNSURE_WIDENING, runs_ahead**0.25)
        return Forecast(usual + noise.carried, reach, self._basis(at, slot), tuple(precedents))

    def _noise(self, slot: int, is_next_run: bool) -> Noise:
        slots = self._placement.slots if self._placement and self._scale.in_ratios else None
        runs = _DAILY_ERRORS if self._timeline.interval > DAY / 2 else _HOURLY_ERRORS
        return measure_noise(self._replay, slots, slot, runs=runs, is_next_run=is_next_run)

    def _runs_a_cycle_ago(self, at: RunTime) -> list[int]:
        """The same run in the last cycle, and in each cycle that is not yet learned.

        A run from before the latest accepted change of level is left out.
        """
        level_since = 0
        for run, jump in self._replay.jumps.items():
            if jump.lasting:
                level_since = max(level_since, run)
        runs = []
        for placement in self._timeline.placements:
            run = placement.latest.get(placement.cycle.slot(at.local), -1)
            if run >= level_since:
                runs.append(run)
            if placement is self._placement:
                break
        return runs

    def _basis(self, at: RunTime, slot: int) -> str:
        """Say in a phrase what the forecast rests on."""
        if self._placement and slot in self._replay.season_runs:
            same_slot = self._placement.cycle.name(at.local, self._replay.season_runs[slot])
            basis = f"{same_slot}, scaled to the recent level"
        else:
            basis = f"the last {len(self._positions)} runs"
        if self._slope:
            direction = "rising" if self._slope > 0 else "falling"
            basis += f", with a {direction} trend"
        return basis

    def _adjust_for_day_of_month(self, forecast: Forecast, at: RunTime) -> Forecast:
        """Allow for what happened on the same day of earlier months, and expect it if it happened twice."""
        moves = [self._replay.surprise(run) for run in self._timeline.same_in_month(at)]
        centre = forecast.centre
        if at.day.edges:
            repeats = [centre + move for move in moves]
            forecast = replace(forecast, precedents=(*forecast.precedents, *repeats))
        if len(moves) < 2:
            return forecast
        earlier, latest = moves[-2:]
        if latest * earlier <= 0 or min(abs(latest), abs(earlier)) <= forecast.reach:
            return forecast  # The last two months did not both move clearly, and the same way.
        day = "this end of the month" if at.day.edges else "this day of the month"
        return replace(
            forecast,
            centre=centre + (latest + earlier) / 2,
            precedents=(centre + earlier, centre + latest),
            tolerated=(centre, *forecast.precedents),
            basis=f"{forecast.basis}, adjusted for {day}",
        )

    def _widen_for_special_day(self, forecast: Forecast, at: RunTime) -> Forecast:
        """Make room on and around a holiday, and on an hourly series' first weekend or weekday."""
        placement = self._placement
        occasion, off = at.day.occasion, at.day.off
        if placement and placement.cycle.length == DAY and at.weekend not in self._timeline.parts_of_week:
            occasion, off = "a part of the week not yet seen", True
        # Holidays change how much happens, not its make-up; and only people's series mind the year's end.
        if not occasion or self._scale.kind == "share" or (occasion == YEAR_END and not placement):
            return forecast
        precedents = list(forecast.precedents)
        if off:
            precedents += [forecast.centre + move for move in self._moves_on_day_off(at)]
        return replace(
            forecast,
            precedents=tuple(precedents),
            widening=_HOLIDAY_WIDENING,
            basis=f"{forecast.basis}, widened for {occasion}",
        )

    def _moves_on_day_off(self, at: RunTime) -> list[float]:
        """How far a day off may move the series: to any other day's level, or as an accepted one did."""
        moves = []
        for run, jump in self._replay.jumps.items():
            if self._timeline.times[run].day.off and not jump.lasting:
                moves.append(jump.size)
        if not self._placement:
            return moves

        cycle, seasons = self._placement.cycle, self._replay.seasons
        slot, per_day = cycle.slot(at.local), cycle.per_day
        own_season = seasons.get(slot, 0.0)
        for other, season in seasons.items():
            comparable = cycle.length == DAY or other % per_day == slot % per_day
            move = season - own_season
            # A day off is never busier in all, though its small hours may be.
            if comparable and (move < 0 or per_day > 1):
                moves.append(move)
        return moves

    def _forecasts_after_jump(self, forecast: Forecast, at: RunTime) -> list[Forecast]:
        """Keep both the new level and the old one open, until every slot has shown which it follows."""
        if not self._replay.jumps:
            return [forecast]
        timeline = self._timeline
        run = max(self._replay.jumps)
        runs_since = len(timeline.timestamps) - 1 - run
        cycle_length = self._placement.cycle.length if self._placement else 0.0
        cycle_has_passed = at.timestamp - timeline.timestamps[run] > cycle_length + timeline.interval / 2
        if runs_since >= CONFIRMING_RUNS and cycle_has_passed:
            return [forecast]

        jump = self._replay.jumps[run]
        accepted_on = f"{timeline.times[run].local:%Y-%m-%d}"
        new_basis = f"the level accepted on {accepted_on}"
        if jump.lasting:
            other_centre, other_basis = forecast.centre - jump.size, f"the level before {accepted_on}"
            reach = forecast.reach * _UNSURE_WIDENING
            likeliest = replace(forecast, reach=reach, basis=f"{new_basis} and {forecast.basis}")
        else:
            other_centre, other_basis = forecast.centre + jump.size, new_basis
            likeliest = forecast
        return [likeliest, Forecast(other_centre, forecast.reach, other_basis, widening=forecast.widening)]


def _without_trend(positions: list[float], timestamps: tuple[float, ...], slope: float) -> list[float]:
    """Each position, carried along the trend to the time of the last run."""
    end = timestamps[-1]
    return [
        position + slope * (end - timestamp)
        for position, timestamp in zip(positions, timestamps, strict=True)
    ]
