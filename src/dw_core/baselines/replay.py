"""Walk through a series, forecasting each run from those before it, to learn its level, season and errors."""

from __future__ import annotations

from dataclasses import dataclass

# How many earlier runs in the same slot set its season.
PEERS = 6
# How many runs after an accepted one show whether it was a new level or a one-off.
CONFIRMING_RUNS = 3
_GAIN = 1 / 3


@dataclass(frozen=True)
class Jump:
    """An accepted run: how far it lay from its forecast, and whether the level went with it."""

    size: float
    lasting: bool


@dataclass(frozen=True)
class Replay:
    level: float
    # By slot, how far its runs usually lie from the level, and how many runs say so.
    seasons: dict[int, float]
    peers: dict[int, int]
    # By run, how far it lay from its forecast; 0 where there was none, or the run was accepted.
    errors: list[float]
    # The ordinary runs that had a forecast.
    tested: list[int]
    jumps: dict[int, Jump]

    def surprise(self, run: int) -> float:
        return self.jumps[run].size if run in self.jumps else self.errors[run]


def replay(
    positions: list[float], slots: list[int] | None, special: frozenset[int], accepted: frozenset[int]
) -> Replay:
    opening = range(min(len(positions), len(set(slots)) if slots else 7, *accepted))
    level = older = old = _median([positions[i] for i in opening if i not in special] or positions[:1])
    offsets: dict[int, list[float]] = {}
    seasons: dict[int, float] = {}
    errors = [0.0] * len(positions)
    tested: list[int] = []
    jumps: dict[int, Jump] = {}
    for i, position in enumerate(positions):
        plain = position
        if slots:
            slot = slots[i]
            if slot not in seasons:
                if i not in special:
                    seasons[slot] = position - level
                    offsets[slot] = [position - level]
                continue
            plain -= seasons[slot]
        if i in accepted:
            witness = _witness(i, len(positions), accepted)
            later = positions[witness] - (seasons.get(slots[witness], 0.0) if slots else 0.0)
            jumps[i] = Jump(plain - level, lasting=abs(later - plain) <= abs(later - level))
            if jumps[i].lasting:
                level = older = old = plain
            continue
        errors[i] = plain - level
        if i in special:
            continue
        tested.append(i)
        # The middle of the last three ignores one odd run, yet follows a shift from its second run on.
        low, high = (older, old) if older < old else (old, older)
        level += _GAIN * ((low if plain < low else high if plain > high else plain) - level)
        older, old = old, plain
        if slots:
            peers = offsets[slot]
            peers.append(position - level)
            seasons[slot] = _median(peers[-PEERS:])
    counts = {slot: min(len(peers), PEERS) for slot, peers in offsets.items()}
    return Replay(level, seasons, counts, errors, tested, jumps)


def _witness(run: int, count: int, accepted: frozenset[int]) -> int:
    """The last of the few runs that followed an accepted one, or that run itself."""
    last = min(run + CONFIRMING_RUNS, count - 1)
    return next((i - 1 for i in range(run + 1, last + 1) if i in accepted), last)


def _median(values: list[float]) -> float:
    values.sort()
    middle = len(values) // 2
    return (values[middle] + values[~middle]) / 2
