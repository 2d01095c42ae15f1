"""Measuring a table: one pass for the default checks and the columns' rules, then the user's own queries."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from dw_core.checks.freshness import Cutoffs
from dw_core.checks.inputs import Column, Key, MetricValues, NotMeasured, OtherTimes, Profile
from dw_core.checks.shape import VALID_TO, watched
from dw_core.config.tables import ColumnSettings, Freshness, Query, Reference, TableSettings
from dw_core.errors import QueryError
from dw_core.warehouse.measure import counts
from dw_core.warehouse.measure.metrics import CANNOT_MEASURE, run_queries
from dw_core.warehouse.measure.newest import NewestTime
from dw_core.warehouse.measure.scan import Scanned, scan
from dw_core.warehouse.measure.scope import Scope, scope_of, stored_column


def measure(
    scope: Scope,
    settings: TableSettings,
    keys: Sequence[Key],
    candidates: Sequence[str],
    locate: Callable[[str], str],
    cutoffs: Cutoffs | None = None,
    more: Mapping[Hashable, exp.Expr] | None = None,
) -> Profile:
    """Take every measurement that a table's checks need.

    `keys` are as the user spelt them, and `candidates` are columns that may turn out to be keys.
    `locate` gives the warehouse's name for a table that a reference points to.
    Freshness is measured only if its `cutoffs` are given.
    The aggregates in `more` join the same pass.
    """
    columns = watched(scope.relation.columns, settings)
    aggregates = _Aggregates(scope, columns)
    rules = aggregates.add_rules(settings)
    declared_keys = aggregates.add_declared_keys(keys, rules)
    candidate_keys = aggregates.add_candidate_keys(candidates, declared_keys)
    newest_time = None
    if settings.freshness and cutoffs:
        newest_time = aggregates.add_freshness(settings.freshness, cutoffs)

    scanned = scan(scope, {**aggregates.wanted, **(more or {})})
    values = {label: result.value for label, result in scanned.items()} | aggregates.known
    rows = values["rows"]
    newest, other_times = newest_time.read(values) if newest_time else (values.get("newest"), OtherTimes())
    for column, rule in rules.items():
        if rule.references:
            orphans = _orphans(scope, column, rule.references, locate) if rows else 0
            values["references", column.name] = orphans
    reconciled = _reconcile(scope, settings, rows)
    metrics = run_queries(scope, settings.metrics, settings.max_segments, rows) if rows else {}

    null_rates = {column.name: _null_rate(column, values, scanned) for column in (*columns, *rules)}
    return Profile(
        columns=columns,
        rows=rows,
        null_rates=null_rates | aggregates.unknown_columns,
        rules={column.name: rule for column, rule in rules.items()},
        surplus={key: values["unique", key] for key in declared_keys},
        candidates=_candidate_duplicates(candidate_keys, values),
        breaches=_breaches(list(rules), values),
        newest=newest,
        other_times=other_times,
        metrics=metrics,
        reconciled=reconciled,
        empty_as_null=frozenset(filter(scope.counts_empty_as_null, null_rates)),
        more={label: values[label] for label in more or ()},
    )


class _Aggregates:
    """Collects what the pass over the table will compute, each under a label such as ("unique", key)."""

    def __init__(self, scope: Scope, columns: Sequence[Column]) -> None:
        self.scope = scope
        self.columns = columns
        self.wanted: dict[Hashable, exp.Expr] = {"rows": counts.all_rows()}
        self.known: dict[Hashable, Any] = {}
        """What needs no query: the engine guarantees it, or it cannot be measured."""
        self.unknown_columns: dict[str, NotMeasured] = {}
        for column in columns:
            self.add(("filled", column.name), counts.filled, column.name)

    def add(self, label: Hashable, build: Callable[..., exp.Expr], *arguments: Any) -> None:
        """Add the aggregate `build(scope, *arguments)`, or note why it cannot be built."""
        try:
            self.wanted[label] = build(self.scope, *arguments)
        except CANNOT_MEASURE as error:
            self.known[label] = NotMeasured(str(error))

    def add_freshness(self, settings: Freshness, cutoffs: Cutoffs) -> NewestTime | None:
        """Add the aggregates of the freshness column, or note why it cannot be read."""
        try:
            newest_time = NewestTime(self.scope, settings, cutoffs)
        except CANNOT_MEASURE as error:
            self.known["newest"] = NotMeasured(str(error))
            return None
        self.wanted.update(newest_time.aggregates())
        return newest_time

    def add_rules(self, settings: TableSettings) -> dict[Column, ColumnSettings]:
        """Add the counts for the rules under `columns`, and return the rules whose column was found."""
        rules = {}
        for name, rule in settings.columns.items():
            try:
                column = self.scope.relation.column(name)
                if column in rules:
                    raise QueryError(f"{column.name} is listed twice under `columns`. Keep one.")
            except CANNOT_MEASURE as error:
                self.unknown_columns[name] = NotMeasured(str(error))
                continue
            rules[column] = rule
            self.add(("filled", column.name), counts.filled, column.name)
            if rule.json_null:
                self.add(("filled", column.name), counts.filled_with_json, column)
            if rule.accepted_values:
                self.add(("accepted_values", column.name), counts.not_among, column, rule.accepted_values)
            if rule.min is not None or rule.max is not None:
                self.add(("range", column.name), counts.outside, column, rule.min, rule.max)
        return rules

    def add_declared_keys(self, keys: Sequence[Key], rules: Mapping[Column, ColumnSettings]) -> list[Key]:
        """Add `keys` and the columns marked `unique`, and return them in the catalogue's spelling."""
        declared = []
        for key in keys:
            try:
                stored_key = tuple(self.scope.relation.column(name).name for name in key)
                declared.append(self._add_key(stored_key))
            except CANNOT_MEASURE as error:
                self.known["unique", key] = NotMeasured(str(error))
                declared.append(key)
        for column, rule in rules.items():
            if rule.unique:
                declared.append(self._add_key((column.name,)))
        return declared

    def add_candidate_keys(self, candidates: Sequence[str], declared: Sequence[Key]) -> list[Key]:
        """Add and return those of `candidates` that can be compared and are not declared as keys already."""
        comparable = {column.name for column in self.columns if self.scope.relation.family(column).comparable}
        current = None
        for column in self.columns:
            if column.name.lower() == VALID_TO:
                current = stored_column(column.name).is_(exp.null())
        comparable -= self.scope.relation.unreadable
        added = []
        for name in candidates:
            if name in comparable and (name,) not in declared:
                added.append(self._add_key((name,), current))
        return added

    def _add_key(self, key: Key, among: exp.Expr | None = None) -> Key:
        if any(enforced <= set(key) for enforced in self.scope.relation.unique_keys):
            self.known["unique", key] = 0  # DISTINCT costs more than all the rest together.
        else:
            self.wanted["unique", key] = counts.surplus(self.scope, key, among)
        return key


def _null_rate(
    column: Column, values: Mapping[Hashable, Any], scanned: Mapping[Hashable, Scanned]
) -> float | NotMeasured:
    """The share of NULLs among the rows of the pass that counted them."""
    filled = values["filled", column.name]
    if isinstance(filled, NotMeasured):
        return filled
    rows = scanned["filled", column.name].rows
    return float((rows - filled) / rows) if rows else 0.0


def _candidate_duplicates(keys: Sequence[Key], values: Mapping[Hashable, Any]) -> dict[str, int]:
    """The surplus rows in each candidate column that could be counted."""
    duplicates = {}
    for key in keys:
        surplus = values["unique", key]
        if isinstance(surplus, int):
            duplicates[key[0]] = surplus
    return duplicates


def _breaches(columns: Sequence[Column], values: Mapping[Hashable, Any]) -> dict[tuple[str, str], Any]:
    """How many rows break each rule, by check and column."""
    breaches = {}
    for column in columns:
        for check in ("accepted_values", "range", "references"):
            if (check, column.name) in values:
                breaches[check, column.name] = values[check, column.name]
    return breaches


def _reconcile(
    scope: Scope, settings: TableSettings, rows: int
) -> dict[str, tuple[MetricValues | NotMeasured, MetricValues | NotMeasured]]:
    """For each reconciliation, the table's values and those that they are compared against."""
    against = {name: Query(sql=each.against, by=each.by) for name, each in settings.reconcile.items()}
    ours = run_queries(scope, settings.reconcile, settings.max_segments, rows)
    theirs = run_queries(scope, against, settings.max_segments, rows)
    return {name: (ours[name], theirs[name]) for name in ours}


def _orphans(
    scope: Scope, column: Column, reference: Reference, locate: Callable[[str], str]
) -> int | NotMeasured:
    """Count the rows whose value is missing from the table that `reference` points to."""
    warehouse = scope.warehouse
    try:
        relation = warehouse.describe(locate(reference.table))
        parent = scope_of(warehouse, relation, TableSettings(filter=reference.filter), None, "UTC")
        ((count,),) = warehouse.query(counts.orphans(scope, column, parent, reference.column))
    except CANNOT_MEASURE as error:
        return NotMeasured(str(error))
    return int(count)
