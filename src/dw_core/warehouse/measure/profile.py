"""Measuring a table: one pass for the default checks and the columns' rules, then the user's own queries."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from datetime import date
from typing import Any

from sqlglot import exp

from dw_core.checks.inputs import Column, Key, NotMeasured, Profile
from dw_core.checks.shape import watched
from dw_core.config.tables import ColumnSettings, Query, Reference, TableSettings
from dw_core.errors import QueryError
from dw_core.warehouse.measure import counts
from dw_core.warehouse.measure.metrics import CANNOT_MEASURE, run_queries
from dw_core.warehouse.measure.scan import scan
from dw_core.warehouse.measure.scope import Scope, scope_of, stored


def measure(
    scope: Scope,
    settings: TableSettings,
    keys: Sequence[Key],
    candidates: Sequence[str],
    locate: Callable[[str], str],
) -> Profile:
    """`keys` are as the user spelt them, and `candidates` are columns that may turn out to be keys.

    `locate` gives the warehouse's name for a table that a reference points to.
    """
    relation, plan = scope.relation, _Plan(scope)
    columns = watched(relation.columns, settings)
    plan.wanted["rows"] = counts.all_rows()
    plan.wanted.update({("filled", column.name): counts.filled(column.name) for column in columns})
    rules = plan.add_rules(settings)
    declared = dict.fromkeys(plan.add_key(key) for key in keys)
    declared |= {plan.add_stored_key((c.name,)): None for c, rule in rules.items() if rule.unique}
    comparable = {column.name for column in columns if relation.family(column).comparable}
    guessed = [plan.add_stored_key((c,)) for c in candidates if c in comparable and (c,) not in declared]
    if freshness := settings.freshness:
        plan.add("newest", lambda: _newest(scope, freshness.column))

    passes = scan(scope, plan.wanted)
    found = {label: value for label, (_, value) in passes.items()} | plan.settled
    rows, newest = found["rows"], found.get("newest")
    for column, rule in rules.items():
        if rule.references:
            found["references", column.name] = rows and _orphans(scope, column, rule.references, locate)

    def null_rate(name: str) -> float | NotMeasured:
        if isinstance(value := found["filled", name], NotMeasured):
            return value
        total = passes["filled", name][0]
        return float((total - value) / total) if total else 0.0

    most = settings.max_segments
    sources = {name: Query(sql=each.against, by=each.by) for name, each in settings.reconcile.items()}
    ours, theirs = run_queries(scope, settings.reconcile, most, rows), run_queries(scope, sources, most, rows)
    return Profile(
        columns=columns,
        rows=rows,
        null_rates={c.name: null_rate(c.name) for c in dict.fromkeys((*columns, *rules))} | plan.unknown,
        rules={column.name: rule for column, rule in rules.items()},
        surplus={key: found["unique", key] for key in declared},
        candidates={key[0]: n for key in guessed if isinstance(n := found["unique", key], int)},
        breaches={
            (check, column.name): found[check, column.name]
            for column in rules
            for check in ("accepted_values", "range", "references")
            if (check, column.name) in found
        },
        newest=newest if isinstance(newest, (date, NotMeasured)) else None,
        metrics=run_queries(scope, settings.metrics, most, rows) if rows else {},
        reconciled={name: (ours[name], theirs[name]) for name in ours},
    )


class _Plan:
    """What the pass will ask, and what is known without asking."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.wanted: dict[Hashable, exp.Expr] = {}
        self.settled: dict[Hashable, Any] = {}
        self.unknown: dict[str, NotMeasured] = {}

    def add(self, label: Hashable, build: Callable[..., exp.Expr], *arguments: Any) -> None:
        try:
            self.wanted[label] = build(*arguments)
        except CANNOT_MEASURE as error:
            self.settled[label] = NotMeasured(str(error))

    def add_key(self, key: Key) -> Key:
        try:
            return self.add_stored_key(tuple(self.scope.relation.column(name).name for name in key))
        except CANNOT_MEASURE as error:
            self.settled["unique", key] = NotMeasured(str(error))
            return key

    def add_stored_key(self, key: Key) -> Key:
        if any(enforced <= set(key) for enforced in self.scope.relation.unique_keys):
            self.settled["unique", key] = 0  # DISTINCT costs more than all the rest together.
        else:
            self.wanted["unique", key] = counts.surplus(self.scope.warehouse.dialect, key)
        return key

    def add_rules(self, settings: TableSettings) -> dict[Column, ColumnSettings]:
        scope, rules = self.scope, {}
        for name, rule in settings.columns.items():
            try:
                column = scope.relation.column(name)
                if column in rules:
                    raise QueryError(f"{column.name} is listed twice under `columns`. Keep one.")
            except CANNOT_MEASURE as error:
                self.unknown[name] = NotMeasured(str(error))
                continue
            rules[column] = rule
            self.wanted["filled", column.name] = counts.filled(column.name)
            if rule.json_null:
                self.add(("filled", column.name), counts.filled_with_json, scope, column)
            if rule.accepted_values:
                self.add(
                    ("accepted_values", column.name), counts.not_among, scope, column, rule.accepted_values
                )
            if rule.min is not None or rule.max is not None:
                self.add(("range", column.name), counts.outside, scope, column, rule.min, rule.max)
        return rules


def _newest(scope: Scope, name: str) -> exp.Expr:
    column = scope.relation.column(name)
    if not scope.relation.family(column).temporal:
        raise QueryError(f"{column.name} holds neither dates nor timestamps. Name a column that does.")
    return exp.Max(this=stored(column.name))


def _orphans(
    scope: Scope, column: Column, reference: Reference, locate: Callable[[str], str]
) -> int | NotMeasured:
    warehouse = scope.warehouse
    try:
        relation = warehouse.describe(locate(reference.table))
        parent = scope_of(warehouse, relation, TableSettings(filter=reference.filter), None, "UTC")
        ((count,),) = warehouse.query(counts.orphans(scope, column, parent, reference.column))
    except CANNOT_MEASURE as error:
        return NotMeasured(str(error))
    return int(count)
