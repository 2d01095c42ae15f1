"""Whether a fault lies only in what a table has stored, so that building it anew would mend it."""

from __future__ import annotations

from dw_core.diagnosis.rules.gauges import Effect, effect_of
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.diagnosis.search.replays import MOST_REPLAYED
from dw_core.incidents.diagnosis import Finding


class Rebuilds:
    """Tries the models that have a say in one failed check, in build order."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        graph, replays = inquiry.probe.graph, inquiry.changes.replays
        models = [table for table in inquiry.influence.columns if not inquiry.changes.inputs.is_input(table)]
        # What lies above a model that no query can stand for is out of reach.
        opaque = [table for table in models if not replays.can_rebuild(table)]
        out_of_reach = {*opaque, *graph.upstream(*opaque)}
        self._models = graph.in_build_order(table for table in models if table not in out_of_reach)[
            -MOST_REPLAYED:
        ]

    def finding(self) -> Finding | None:
        """The last table that must be built again to mend the failure, if building them all does."""
        if not self._models or self._inquiry.probe.warehouse.engine.billed or not self._mends(0):
            return None
        mends, does_not = 0, len(self._models)
        while does_not - mends > 1:
            middle = (mends + does_not) // 2
            mends, does_not = (middle, does_not) if self._mends(middle) else (mends, middle)
        table, probe = self._models[mends], self._inquiry.probe
        reason = (
            "It keeps rows from earlier runs."
            if probe.keeps_rows(table)
            else "It was not rebuilt since they changed."
        )
        summary = f"{table} holds other rows than its SQL gives on today's inputs. {reason}"
        evidence = f"Built anew from there on, {self._inquiry.table} would pass {self._inquiry.result.label}."
        return Finding("not_rebuilt", table, summary, (evidence,))

    def _mends(self, first: int) -> bool:
        inquiry = self._inquiry
        stored, rebuilt = inquiry.read(), inquiry.read(self._models[first:])
        if inquiry.gauge is None or stored is None or rebuilt is None:
            return False
        return effect_of(inquiry.gauge.target, stored, rebuilt) is Effect.MENDS
