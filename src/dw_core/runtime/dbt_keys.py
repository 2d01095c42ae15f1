"""The check of the keys that dbt declares with an allowance, and of a snapshot's key among current rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from sqlglot import exp

from dw_core.checks.inputs import Key, NotMeasured, Profile
from dw_core.checks.results import Outcome, Result, worst
from dw_core.checks.series import softened
from dw_core.config.tables import TableSettings
from dw_core.dbt.key_rules import KeyRule, is_met
from dw_core.names import read_column
from dw_core.warehouse.measure import counts
from dw_core.warehouse.measure.metrics import CANNOT_MEASURE
from dw_core.warehouse.measure.scope import Scope


class DbtKeys:
    """Joins the pass over a table with `aggregates`, and then judges what that found with `results`."""

    def __init__(self, scope: Scope, settings: TableSettings, rules: Sequence[KeyRule]) -> None:
        self._scope = scope
        self._settings = settings
        self._all_rules = rules
        self._rules = list(rules)
        if settings.key:  # It replaces dbt's keys, but cannot be meant of a snapshot's past rows.
            self._rules = [rule for rule in rules if rule.of_snapshot and _same(rule.columns, settings.key)]
        self._unreadable: dict[KeyRule, NotMeasured] = {}

    def strict_keys(self, of_dbt: Sequence[Key]) -> Sequence[Key]:
        """The keys that may not repeat at all: dw.yml's, else `of_dbt`."""
        if not self._settings.key:
            return of_dbt
        return () if self._rules else (self._settings.key,)

    def may_be_learned(self, column: str) -> bool:
        """Whether a column may be taken for a key by its looks, which would override dbt's word."""
        for rule in self._all_rules:
            if rule.of_snapshot or not rule.where or _same(rule.columns, [column]):
                return False
        return True

    def aggregates(self) -> dict[Hashable, exp.Expr]:
        """The surplus rows of each key."""
        wanted: dict[Hashable, exp.Expr] = {}
        for rule in self._rules:
            try:
                among = self._scope.warehouse.parse_expression(rule.where) if rule.where else None
                wanted[rule] = counts.surplus(self._scope, self._stored(rule), among)
            except CANNOT_MEASURE as error:
                self._unreadable[rule] = NotMeasured(str(error))
        return wanted

    def results(self, profile: Profile) -> tuple[Result, ...]:
        """One result for each key that has no stricter check. This may query the warehouse."""
        by_key: dict[str | None, Result] = {}
        for rule in self._rules:
            if any(_same(rule.columns, key) for key in profile.surplus):
                continue
            result = self._judge(rule, profile)
            other = by_key.get(result.column)
            if other is None or worst([other.outcome, result.outcome]) is not other.outcome:
                by_key[result.column] = result
        return tuple(by_key.values())

    def _judge(self, rule: KeyRule, profile: Profile) -> Result:
        surplus = self._unreadable.get(rule) or profile.more[rule]
        if isinstance(surplus, NotMeasured):  # dbt may rewrite a `where`, so this need be no fault.
            detail = f"left to dbt's own test. {surplus.message}"
            return Result("unique", Outcome.SKIPPED, column=", ".join(rule.columns), detail=detail)
        result = Result("unique", Outcome.PASS, surplus, ", ".join(self._stored(rule)))
        if not profile.rows:
            return replace(result, outcome=Outcome.SKIPPED, value=None, detail="no rows")
        if not surplus:
            return result

        detail = "surplus rows"
        if rule.where:
            detail += " among current ones" if rule.of_snapshot else " within the `where` of dbt's test"
        result = replace(result, definition=rule.where or "")
        repeated = self._repeated_keys(rule) if rule.counts_keys else surplus
        warns = is_met(rule.warn_if, repeated)
        if is_met(rule.error_if, repeated) or (warns and self._settings.dbt_warnings == "fail"):
            high = None if rule.counts_keys else 0
            failure = replace(result, outcome=Outcome.FAIL, high=high, detail=detail)
            column = profile.rules.get(result.column or "")
            return softened(failure, column.severity if column else None, self._settings.severity)
        if warns:
            return replace(result, outcome=Outcome.WARN, detail=f"{detail}, of which dbt's test only warns")
        return replace(result, detail=f"{detail}, which dbt's test allows")

    def _repeated_keys(self, rule: KeyRule) -> int:
        query = counts.repeated_keys(self._scope.narrowed(rule.where), self._stored(rule))
        ((repeated,),) = self._scope.warehouse.query(query)
        return int(repeated)

    def _stored(self, rule: KeyRule) -> Key:
        return tuple(self._scope.relation.column(name).name for name in rule.columns)


def _same(one: Iterable[str], other: Iterable[str]) -> bool:
    return _folded(one) == _folded(other)


def _folded(columns: Iterable[str]) -> set[str]:
    return {read_column(name).text.lower() for name in columns}
