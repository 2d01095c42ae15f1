"""Running the checks of values on a source's newest rows, against those that came before them.

This needs no record of the source, so it serves for one of any size.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import partial

from sqlglot import exp

from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.input_changes import InputChange
from dw_core.diagnosis.rules.signs import Sign
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Kind, WrongValues
from dw_core.lineage.influence import Influence
from dw_core.sql.expressions import count_star, none_null
from dw_core.values import anomalies
from dw_core.values.new_rows import anomalies_in
from dw_core.values.profile import RowsProfile
from dw_core.values.usual import FEWEST_LOADS
from dw_core.values.wording import clause
from dw_core.warehouse.measure.contents import order_columns
from dw_core.warehouse.measure.loads import MOST_SAMPLED, plan_profiles, rows_profile
from dw_core.warehouse.measure.row_profiles import ProfilePlan, profile_rows
from dw_core.warehouse.measure.scope import Scope, stored_column
from dw_core.words import count

EARLIER_LOADS = 14
_MOST_COLUMNS = 20
_RECENT_WHERE_BILLED = timedelta(days=45)
_KINDS: dict[anomalies.Kind, tuple[Kind, WrongValues | None]] = {
    anomalies.Kind.REPEATS: ("source_duplicates", None),
    anomalies.Kind.NULLS: ("source_nulls", None),
    anomalies.Kind.BLANKS: ("source_values", "blanks"),
    anomalies.Kind.ZEROS: ("source_values", "zeros"),
    anomalies.Kind.SIGN: ("source_values", "negatives"),
    anomalies.Kind.LEVEL: ("source_values", "level"),
    anomalies.Kind.SPREAD: ("source_values", "level"),
    anomalies.Kind.NOT_NUMBERS: ("source_values", "level"),
    anomalies.Kind.SEGMENT_GAP: ("source_values", "zeros"),
}


def newest_load_signs(
    probe: Probe, change: InputChange, influence: Influence, history: BuildHistory, named: Collection[str]
) -> list[Sign]:
    """What is clearly wrong in the rows that a table has gained. `named` columns may have a label named."""
    table = change.table
    relation = probe.relation(table)
    order = change.order or next(iter(order_columns(relation)), None)
    if order is None or (change.rows is not None and change.rows <= (change.earlier_rows or 0)):
        return []
    scope = Scope(probe.warehouse, relation, exp.and_(*none_null([stored_column(order)])))
    if probe.warehouse.engine.billed:
        if not relation.families[order].temporal:
            return []
        since = exp.Literal.string(str((history.at - _RECENT_WHERE_BILLED).date()))
        scope = Scope(probe.warehouse, relation, stored_column(order) >= since)

    loads = _loads(probe, change, scope, order)
    if len(loads) <= FEWEST_LOADS:
        return []
    plan = _plan(scope, table, influence, history, named)
    newest, *earlier = _profiles(probe, table, scope, order, loads, plan, history)
    past = [anomalies.EarlierProfile(each, rebuilt=True) for each in reversed(earlier) if each.sampled]
    if not newest.sampled or len(past) < FEWEST_LOADS:
        return []

    rows = f"its newest {count(newest.rows, 'row')} by {order}"
    names = past[-1].profile.label_names | newest.label_names
    found = [each for each in anomalies_in(newest, past, plan.roles, is_holiday=False) if each.is_clear]
    signs = []
    for anomaly in sorted(found, key=lambda each: list(anomalies.Kind).index(each.kind)):
        kind, wrong_values = _KINDS.get(anomaly.kind, ("source_values", "labels"))
        signs.append(Sign(kind, clause(anomaly, rows, names), anomaly.column or None, wrong_values))
    return signs


def _loads(probe: Probe, change: InputChange, scope: Scope, order: str) -> list[tuple[exp.Expr, int]]:
    """Where the newest load begins and its size, and then the same of as many rows before it, and so on."""
    size = _size_of_newest(probe, change, scope, order)
    rows = change.rows or size * (EARLIER_LOADS + 1)
    earlier_size = min(size, (rows - size) // (FEWEST_LOADS + 1))
    if earlier_size < 1:
        return []
    newest_first = exp.Ordered(this=exp.column("v"), desc=True)
    values = scope.select(exp.alias_(stored_column(order), "v")).order_by(newest_first.copy())
    recent = values.limit(size + EARLIER_LOADS * earlier_size).subquery("dw_recent")
    place = exp.Window(this=exp.RowNumber(), order=exp.Order(expressions=[newest_first]))
    numbered = exp.select("v", exp.alias_(place, "n")).from_(recent).subquery("dw_numbered")
    is_last_of_load = exp.condition(f"n >= {size} AND (n - {size}) % {earlier_size} = 0")
    query = exp.select(exp.cast(exp.column("v"), "text")).from_(numbered).where(is_last_of_load).order_by("n")
    is_time = scope.relation.families[order].temporal
    starts = dict.fromkeys(start for (start,) in probe.run(query, change.table))
    literals = [exp.Literal(this=start, is_string=is_time) for start in starts]
    return [(literal, earlier_size if number else size) for number, literal in enumerate(literals)]


def _size_of_newest(probe: Probe, change: InputChange, scope: Scope, order: str) -> int:
    """The rows gained since the last good build, or with no count of that, the rows of the newest day."""
    if change.rows is not None and change.earlier_rows is not None:
        return change.rows - change.earlier_rows
    if not scope.relation.families[order].temporal:
        return 0
    day = exp.cast(stored_column(order), "date")
    days = probe.run(scope.select(day, count_star()).group_by("1").order_by("1 DESC").limit(1), change.table)
    return int(days[0][1]) if days else 0


def _plan(
    scope: Scope, table: str, influence: Influence, history: BuildHistory, named: Collection[str]
) -> ProfilePlan:
    """The columns that have a say come first. The others may make segments, and tell rows apart."""
    relation = scope.relation
    readable = [
        column for column in relation.columns if column.name not in relation.unreadable | relation.masked
    ]
    columns = sorted(readable, key=lambda column: not influence.has_say(table, column.name))[:_MOST_COLUMNS]
    keys = {name.strip('"').lower() for key in history.keys(table) for name in key}
    may_be_named = {column.name for column in columns if column.name.lower() in named}

    def digest(column: str, label: str) -> str:
        return hashlib.sha256(f"{column}\0{label}".encode(errors="replace")).hexdigest()[:12]

    return plan_profiles(relation, columns, keys, None, digest, may_be_named)


def _profiles(
    probe: Probe,
    table: str,
    scope: Scope,
    order: str,
    loads: Sequence[tuple[exp.Expr, int]],
    plan: ProfilePlan,
    history: BuildHistory,
) -> list[RowsProfile]:
    """One for each load, newest first. The rules go by days, so each is given one."""
    load_number = exp.case()
    for number, (start, _) in enumerate(loads):
        load_number = load_number.when(stored_column(order) >= start, exp.Literal.number(number))
    recent = Scope(scope.warehouse, scope.relation, stored_column(order) >= loads[-1][0])
    share = MOST_SAMPLED / 2 / loads[-1][1]
    samples = profile_rows(recent, load_number, share, plan, run=partial(probe.run, about=table))
    profiles = []
    for number, (_, rows) in enumerate(loads):
        end = history.at - timedelta(days=number)
        profiles.append(rows_profile(end - timedelta(days=1), end, rows, samples.get(number)))
    return profiles
