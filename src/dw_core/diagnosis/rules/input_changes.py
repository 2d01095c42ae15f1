"""How a source or seed differs from the last good build, and which of several may have made a fault."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from dw_core.diagnosis.rules.signs import Sign
from dw_core.incidents.diagnosis import Edit
from dw_core.lineage.influence import Influence

_SMALLEST_SHARE = 0.02
"""A few odd rows can break a rule, but do not move a total or a share."""
_MORE_ROWS = ("source_duplicates", "rows_added")


class State(Enum):
    """Whether a table has changed."""

    SAME = "same"
    LOADED = "loaded"
    """It has changed, as it often does or may."""
    TOUCHED = "touched"
    """It has changed, which it seldom does."""
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class InputChange:
    """One source or seed, against its records."""

    table: str
    state: State
    signs: tuple[Sign, ...] = ()
    rows: int | None = None
    earlier_rows: int | None = None
    columns: frozenset[str] | None = None
    """If it has kept its rows and gained none: the only columns that may differ."""
    order: str | None = None
    """Set if it has only gained rows, which come last by this column."""
    edit: Edit | None = None

    def may_matter(self, influence: Influence) -> bool:
        """False if all that has a say is shown to be the same."""
        if self.state is State.SAME:
            return bool(self.signs)  # A load that did not come.
        if self.columns is None:
            return True
        return any(influence.has_say(self.table, column) for column in self.columns)


@dataclass(frozen=True)
class Question:
    """What a sign must bear on to be a cause."""

    influence: Influence
    is_rule: bool = False
    """Whether a single row can fail the check."""
    more_rows: bool | None = None
    """For a row count, whether it is too high."""


def telling_signs(change: InputChange, question: Question) -> list[Sign]:
    """The signs in a table that can have reached the failed check, those in its own values first."""
    influence, table = question.influence, change.table
    signs = []
    for sign in change.signs:
        # A lookup that only adds other columns can still multiply the rows.
        has_say = influence.has_say(table, sign.column) or sign.kind == "source_duplicates"
        if has_say and (question.is_rule or sign.share >= _SMALLEST_SHARE):
            signs.append(sign)
    return sorted(signs, key=lambda sign: -closeness(table, sign, question))


def closeness(table: str, sign: Sign, question: Question) -> int:
    """From 2 for a sign of the very kind that failed, to 0 for one that could only do it indirectly."""
    influence = question.influence
    if not influence.has_say(table):
        return 0
    if sign.column:
        return 2 if influence.carries(table, sign.column) else 1
    if question.more_rows is not None and sign.kind != "source_values":
        return 2 if question.more_rows == (sign.kind in _MORE_ROWS) else 1
    return 2 if table in influence.carried and sign.kind != "source_values" else 1


def likeliest(changes: Sequence[InputChange], question: Question) -> list[InputChange]:
    """Of tables that have telling signs, those whose best one is closest to the failure."""
    ranks = [closeness(each.table, telling_signs(each, question)[0], question) for each in changes]
    return [each for each, rank in zip(changes, ranks, strict=True) if rank == max(ranks)]


def are_alike(signs: Sequence[Sign]) -> bool:
    """Whether they are one fault in several tables, as when a loader drops a day from each."""
    return len({(sign.kind, sign.wrong_values, (sign.column or "").lower()) for sign in signs}) <= 1
