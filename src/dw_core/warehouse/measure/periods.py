"""Aggregates for each of many periods, in one query."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlglot import exp

from dw_core.errors import DwError
from dw_core.sql.running_totals import running
from dw_core.warehouse.measure.metrics import segment_label
from dw_core.warehouse.measure.scope import Scope

MOST_ROWS = 1_000_000


class Ask(NamedTuple):
    value: exp.Expr
    by: str | None = None
    filter: str | None = None


Answers = dict[int, dict[str | None, Any]]
"""By period and segment, where there were rows."""


@dataclass(frozen=True)
class Periods:
    """Numbered from 1. Period 0 has the rows that are older than all of them, or have no time."""

    scope: Scope
    time: exp.Column
    starts: Sequence[str]
    cumulative: bool
    """Whether a period's values are over all the earlier rows too."""

    def measure(self, asks: Mapping[Hashable, Ask]) -> dict[Hashable, Answers]:
        """As in a check, aggregates that have the same `by` and `filter` share one pass."""
        passes: dict[tuple[str | None, str | None], list[Hashable]] = defaultdict(list)
        for label, ask in asks.items():
            passes[ask.by, ask.filter].append(label)
        # The passes number their periods apart, so a full join stacks them. A union would mix their types.
        stride, query = len(self.starts) + 1, exp.Select()
        for n, ((by, condition), labels) in enumerate(passes.items()):
            part = self._pass([asks[label].value for label in labels], by, condition, n * stride)
            query.select(*(exp.column(name, f"q{n}") for name in part.named_selects), copy=False)
            if n:
                never = exp.column("p", "q0").eq(exp.column("p", f"q{n}"))
                query.join(part.subquery(f"q{n}", copy=False), on=never, join_type="full", copy=False)
            else:
                query.from_(part.subquery("q0", copy=False), copy=False)
        rows = self.scope.warehouse.query(query.limit(MOST_ROWS + 1, copy=False))
        if len(rows) > MOST_ROWS:
            raise DwError(
                f"The metrics have over {MOST_ROWS:,} segments in all periods together. "
                "Take fewer periods with --from."
            )
        found: dict[Hashable, Answers] = {label: {} for label in asks}
        for row in rows:
            cells = iter(row)
            for (by, _), labels in passes.items():
                period, segment = next(cells), segment_label(next(cells)) if by else None
                for label, value in zip(labels, cells, strict=False):
                    if period is not None:
                        found[label].setdefault(period % stride, {})[segment] = value
        return found

    def _pass(self, values: list[exp.Expr], by: str | None, condition: str | None, first: int) -> exp.Select:
        keys = {"p": self._number(0, len(self.starts), first)} | ({"k": self.scope.column(by)} if by else {})
        parts: list[exp.Expr] = [] if self.cumulative else list(values)

        def carry(combine: type[exp.AggFunc], part: exp.Expr) -> exp.Expr:
            parts.append(part)
            return exp.Window(
                this=combine(this=exp.column(f"a{len(parts)}")),
                partition_by=[exp.column("k")] if by else [],
                order=exp.Order(expressions=[exp.column("p")]),
            )

        totals = [running(value, carry) for value in values] if self.cumulative else []
        named = keys | {f"a{n}": part for n, part in enumerate(parts, 1)}
        grouped = (
            self.scope.narrowed(condition)
            .select(*(exp.alias_(value, name, copy=False) for name, value in named.items()))
            .group_by(*(exp.Literal.number(n + 1) for n in range(len(keys))), copy=False)
        )
        if not self.cumulative:
            return grouped
        selected = (exp.alias_(total, f"m{n}", copy=False) for n, total in enumerate(totals))
        return exp.select(*keys, *selected).from_(grouped.subquery("g", copy=False), copy=False)

    def _number(self, low: int, high: int, first: int) -> exp.Expr:
        """A binary search among the constants that checks compare with, so no engine's calendar comes in."""
        if low == high:
            return exp.Literal.number(first + low)
        middle = (low + high) // 2
        later = exp.GTE(this=self.time.copy(), expression=exp.Literal.string(self.starts[middle]))
        branch = exp.If(this=later, true=self._number(middle + 1, high, first))
        return exp.Case(ifs=[branch], default=self._number(low, middle, first))
