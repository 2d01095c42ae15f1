"""Aggregates for each of many periods, in one query."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlglot import exp

from dw_core.errors import DwError
from dw_core.sql.running_totals import running_total
from dw_core.warehouse.measure.branches import period_number
from dw_core.warehouse.measure.metrics import segment_label
from dw_core.warehouse.measure.scope import Scope

MOST_ROWS = 1_000_000


class Aggregate(NamedTuple):
    """An aggregate to compute, with the column that segments it and the condition that its rows meet."""

    value: exp.Expr
    by: str | None = None
    filter: str | None = None


Answers = dict[int, dict[str | None, Any]]
"""By period and segment, where there were rows."""
_Passes = dict[tuple[str | None, str | None], list[Hashable]]
"""The labels of the aggregates that share each `by` and `filter`."""


@dataclass(frozen=True)
class Periods:
    """A table cut into periods at `starts`, by its `time` column.

    They are numbered from 1. Period 0 has the rows that are older than all of them, or have no time.
    """

    scope: Scope
    time: exp.Expr
    starts: Sequence[exp.Expr]
    cumulative: bool
    """Whether a period's values are over all the earlier rows too."""

    def measure(self, asks: Mapping[Hashable, Aggregate]) -> dict[Hashable, Answers]:
        """Compute each aggregate in every period. Those with the same `by` and `filter` share one pass."""
        passes: _Passes = defaultdict(list)
        for label, ask in asks.items():
            passes[ask.by, ask.filter].append(label)
        rows = self.scope.warehouse.query(self._stack(passes, asks).limit(MOST_ROWS + 1, copy=False))
        if len(rows) > MOST_ROWS:
            raise DwError(
                f"The metrics have over {MOST_ROWS:,} segments in all periods together. "
                "Take fewer periods with --from."
            )
        answers = self._unstack(passes, rows)
        return {label: answers[label] for label in asks}

    @property
    def _stride(self) -> int:
        """How far apart the passes number their periods, so that no two have a number in common."""
        return len(self.starts) + 1

    def _stack(self, passes: _Passes, asks: Mapping[Hashable, Aggregate]) -> exp.Select:
        """One query for all passes: a full join that never matches. A union would mix their types."""
        query = exp.Select()
        for index, ((by, condition), labels) in enumerate(passes.items()):
            values = [asks[label].value for label in labels]
            one_pass = self._pass(values, by, condition, index * self._stride)
            alias = f"q{index}"
            query.select(*(exp.column(name, alias) for name in one_pass.named_selects), copy=False)
            subquery = one_pass.subquery(alias, copy=False)
            if index == 0:
                query.from_(subquery, copy=False)
            else:
                never = exp.column("p", "q0").eq(exp.column("p", alias))
                query.join(subquery, on=never, join_type="full", copy=False)
        return query

    def _unstack(self, passes: _Passes, rows: Iterable[Sequence[Any]]) -> dict[Hashable, Answers]:
        """Sort the stacked query's cells by label. In each row, those of all passes but one are NULL."""
        answers: dict[Hashable, Answers] = defaultdict(dict)
        stride = self._stride
        for row in rows:
            cells = iter(row)
            for (by, _), labels in passes.items():
                period = next(cells)
                segment = segment_label(next(cells)) if by else None
                for label in labels:
                    value = next(cells)
                    if period is not None:
                        answers[label].setdefault(period % stride, {})[segment] = value
        return answers

    def _pass(self, values: list[exp.Expr], by: str | None, condition: str | None, first: int) -> exp.Select:
        """A query for the period `p`, numbered from `first`, then any segment `k`, then `values`."""
        # The starts are the constants that checks compare with, so no engine's calendar comes in.
        keys = {"p": period_number(self.time, self.starts, first)}
        if by:
            keys["k"] = self.scope.column(by)
        if not self.cumulative:
            return self._grouped(keys, values, condition)

        per_period: list[exp.Expr] = []

        def carry(combine: type[exp.AggFunc], aggregate: exp.Expr) -> exp.Expr:
            per_period.append(aggregate)
            return exp.Window(
                this=combine(this=exp.column(f"a{len(per_period)}")),
                partition_by=[exp.column("k")] if by else [],
                order=exp.Order(expressions=[exp.column("p")]),
            )

        totals = []
        for index, value in enumerate(values):
            totals.append(exp.alias_(running_total(value, carry), f"m{index}", copy=False))
        grouped = self._grouped(keys, per_period, condition)
        return exp.select(*keys, *totals).from_(grouped.subquery("g", copy=False), copy=False)

    def _grouped(
        self, keys: Mapping[str, exp.Expr], aggregates: Sequence[exp.Expr], condition: str | None
    ) -> exp.Select:
        """A query that groups by `keys`, and names its `aggregates` a1, a2 and so on."""
        selected = [exp.alias_(key, name, copy=False) for name, key in keys.items()]
        for number, aggregate in enumerate(aggregates, start=1):
            selected.append(exp.alias_(aggregate, f"a{number}", copy=False))
        positions = [exp.Literal.number(index + 1) for index in range(len(keys))]
        return self.scope.narrowed(condition).select(*selected).group_by(*positions, copy=False)
