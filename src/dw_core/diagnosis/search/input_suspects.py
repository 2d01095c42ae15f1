"""Finding the one source or seed whose change accounts for a failed check."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from dw_core.diagnosis.rules.gauges import Effect
from dw_core.diagnosis.rules.input_changes import InputChange, State, are_alike, likeliest, telling_signs
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.diagnosis.search.newest_load import newest_load_signs
from dw_core.errors import DwError, logged_and_ignored
from dw_core.sql.query_node import Untraceable

MOST_PROFILED, MOST_TRIED = 6, 6


class InputSuspects:
    """The inputs of one failed check."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._probe = inquiry, inquiry.probe

    @cached_property
    def all(self) -> list[InputChange]:
        """Each input, those with most say first. Those that the budget does not reach are unknown."""
        influence, inputs = self._inquiry.influence, self._inquiry.changes.inputs
        tables = dict.fromkeys([*influence.carried, *influence.columns, *self._inquiry.upstream])
        return [inputs.change(table) for table in tables if inputs.is_input(table)]

    @cached_property
    def changed(self) -> list[InputChange]:
        """Those that have a say, and are not shown to be the same in it."""
        influence = self._inquiry.influence
        return [each for each in self.all if influence.has_say(each.table) and each.may_matter(influence)]

    def unchanged(self) -> list[str]:
        """Those that have a say, and are shown to be the same in it."""
        has_say = self._inquiry.influence.has_say
        return [each.table for each in self.all if has_say(each.table) and each not in self.changed]

    def unusual(self, among: Collection[str]) -> list[InputChange]:
        """The one input with a sign that bears on the failure, or several that have the same sign."""
        question = self._inquiry.question
        suspects = self._with_signs([each for each in self.all if each.table in among])
        if not suspects:
            loaded = [each for each in self.changed if each.table in among][:MOST_PROFILED]
            suspects = self._with_signs([self._with_newest_load(each) for each in loaded])
        if len(suspects) > 1:
            suspects = likeliest(suspects, question)
        if len(suspects) > 1:
            suspects = [each for each in suspects if self._trial(each) is Effect.MENDS] or suspects
        if are_alike([telling_signs(each, question)[0] for each in suspects]):
            return suspects
        for each in suspects:
            clause = telling_signs(each, question)[0].clause
            self._probe.ruled_out.append(
                f"One of several suspects is {self._probe.title(each.table)}: {clause}."
            )
        return []

    def only_change(self, among: Collection[str]) -> InputChange | None:
        """With no sign to go by: the one input that can have made a difference, if there is just one."""
        suspects = [each for each in self.changed if each.table in among]
        if not suspects:  # Lineage overlooks a lookup that multiplies rows, and may overlook more.
            others = [each for each in self.all if each.table in among and each.columns is None]
            suspects = [each for each in others if each.state in (State.LOADED, State.TOUCHED)]
        effects = {each.table: self._trial(each) for each in suspects[:MOST_TRIED]}
        suspects = [each for each in suspects if effects.get(each.table) is not Effect.NONE]
        if len(suspects) > 1:
            mending = [each for each in suspects if effects.get(each.table) is Effect.MENDS]
            suspects = [each for each in mending if each.state is State.TOUCHED]
        return suspects[0] if len(suspects) == 1 else None

    def _with_signs(self, changes: Sequence[InputChange]) -> list[InputChange]:
        suspects = [each for each in changes if telling_signs(each, self._inquiry.question)]
        return [each for each in suspects if self._is_short(each) or self._trial(each) is not Effect.NONE]

    def _is_short(self, change: InputChange) -> bool:
        """Leaving out the rest of a short load cannot mend anything."""
        return any(sign.kind == "rows_lost" for sign in change.signs)

    def _with_newest_load(self, change: InputChange) -> InputChange:
        case, influence = self._inquiry.case, self._inquiry.influence
        with logged_and_ignored(Untraceable, DwError):
            signs = newest_load_signs(self._probe, change, influence, case.history, case.named(change.table))
            return replace(change, signs=tuple(signs))
        return change

    def _trial(self, change: InputChange) -> Effect:
        """New rows that add nothing to a total are not cleared by that, if the total should have grown."""
        if self._inquiry.lacks_growth:
            return Effect.UNCLEAR
        return self._inquiry.trial_without_new_rows(change)
