"""A source's rows in the window that failed, beside those of an earlier window.

One short load hardly moves the total of a large source, so its recorded counts cannot show it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import timedelta

from sqlglot import exp

from dw_core.checks.results import Window
from dw_core.diagnosis.rules.flow import Supply
from dw_core.diagnosis.rules.history import Movement
from dw_core.diagnosis.search.flow import size
from dw_core.diagnosis.search.probe import Probe
from dw_core.sql.query_node import Conditions
from dw_core.words import count

_WEEK = timedelta(weeks=1)
_USUAL_MOVE = 0.25
"""One window is a rough guide to another."""


@dataclass(frozen=True)
class Checked:
    """The rows that a check read: its filter and window."""

    now: Conditions = ()
    earlier: Conditions = ()
    """The same for the `comparable` window. Empty if the check has no window."""


def comparable(window: Window) -> Window:
    """The same hours of the same weekday, unless that would overlap."""
    back = max(_WEEK, window.end - window.start)
    return Window(window.start - back, window.end - back)


def against_earlier(probe: Probe, supply: Supply, checked: Checked) -> tuple[Supply, Movement] | None:
    """None if the window does not reach the supply, or it no longer has the earlier rows."""
    if not (supply.scope and checked.earlier):
        return None
    edges = dict(zip(_constants(checked.now), _constants(checked.earlier), strict=True))

    def move_back(node: exp.Expr) -> exp.Expr:
        return edges.get(node, node).copy() if isinstance(node, exp.Literal) else node

    rows = probe.steps.stored(supply.table)
    if not (then := size(probe, rows, tuple(condition.transform(move_back) for condition in supply.scope))):
        return None
    now = size(probe, rows, supply.scope)
    basis = f"It has {count(then, 'row')} in the window a week or more before."
    return replace(supply, rows=now), Movement(then, now - then, abs(now - then) > _USUAL_MOVE * then, basis)


def _constants(conditions: Conditions) -> list[exp.Literal]:
    return [constant for condition in conditions for constant in condition.find_all(exp.Literal)]
