"""The rule on a column's values that a failed check or dbt test stands for, and the rows that break it."""

from __future__ import annotations

from dataclasses import dataclass

from sqlglot import exp

from dw_core.checks.inputs import Column
from dw_core.checks.results import Result
from dw_core.config.tables import TableSettings
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import WrongValues
from dw_core.lineage.columns import ColumnRef
from dw_core.lineage.dbt_project import DbtTest
from dw_core.sql.expressions import is_null
from dw_core.warehouse.measure import counts
from dw_core.warehouse.measure.scope import Scope, stored_column

_RANGE_TESTS = ("accepted_range", "expect_column_values_to_be_between")
_LIST_TESTS = {"accepted_values": "values", "expect_column_values_to_be_in_set": "value_set"}


@dataclass(frozen=True)
class Breach:
    """The rows of `scope` that meet `condition` have a wrong value in `column`."""

    kind: WrongValues
    scope: Scope
    column: str
    """As the catalogue spells it."""
    condition: exp.Expr
    parent: ColumnRef | None = None
    """For `orphans`: where the values should be."""

    def select(self, *values: exp.Expr) -> exp.Select:
        """A query for `values` over the wrong rows."""
        return self.scope.select(*values).where(self.condition)


def dbt_test_of(probe: Probe, table: str, result: Result) -> DbtTest | None:
    """The generic dbt test that gave a result."""
    node = probe.dbt.nodes.get(table)
    if node is None or result.check != "dbt_test":
        return None
    return next((test for test in node.tests if test.title == result.name), None)


def breach_of(
    probe: Probe, table: str, scope: Scope, result: Result, settings: TableSettings
) -> Breach | None:
    """The rule behind a result, if it is a list of values, a range or a reference."""
    if not result.column:
        return None
    if test := dbt_test_of(probe, table, result):
        return _breach_of_test(probe, scope.narrowed(test.where), result.column, test)
    if result.check not in ("accepted_values", "range", "references"):
        return None
    column = scope.relation.column(result.column)
    for name, rule in settings.columns.items():
        if name.strip('"`').lower() != column.name.lower():
            continue
        if result.check == "accepted_values" and rule.accepted_values:
            return Breach(
                "not_accepted", scope, column.name, counts.is_not_among(scope, column, rule.accepted_values)
            )
        if result.check == "range":
            return Breach(
                "out_of_range", scope, column.name, counts.is_outside(scope, column, rule.min, rule.max)
            )
        if result.check == "references" and (reference := rule.references):
            return _orphans(probe, scope, column, reference.table, reference.column, reference.filter)
    return None


def _breach_of_test(probe: Probe, scope: Scope, name: str, test: DbtTest) -> Breach | None:
    if test.name == "relationships" and test.to and test.field:
        return _orphans(probe, scope, scope.relation.column(name), test.to, test.field, None)
    if test.name in _LIST_TESTS and (accepted := test.arguments.get(_LIST_TESTS[test.name])):
        column = scope.relation.column(name)
        condition = counts.is_not_among(scope, column, [str(value) for value in accepted])
        return Breach("not_accepted", scope, column.name, condition)
    low, high = (_limit(test, argument) for argument in ("min_value", "max_value"))
    if test.name in _RANGE_TESTS and (low or high):
        column = scope.relation.column(name)
        return Breach("out_of_range", scope, column.name, counts.is_outside(scope, column, low, high))
    return None


def _limit(test: DbtTest, argument: str) -> str | None:
    """A bound that is a number. dbt also takes SQL there."""
    value = test.arguments.get(argument)
    return str(value) if isinstance(value, (int, float)) else None


def _orphans(probe: Probe, scope: Scope, column: Column, table: str, key: str, where: str | None) -> Breach:
    node = probe.graph.get(table)
    parent_id = node.id if node else table
    parent = Scope(probe.warehouse, probe.relation(parent_id)).narrowed(where)
    parent_key = parent.column(key)
    keys = parent.select(parent_key).where(exp.not_(is_null(parent_key)))
    value = stored_column(column.name)
    # In this form Postgres hashes the keys once, however many they are.
    matches = (
        exp.select("1")
        .from_(keys.subquery("dw_parent"))
        .where(exp.column(parent_key.this, "dw_parent").eq(exp.column(value.this, _own_name(scope))))
    )
    condition = exp.and_(exp.not_(is_null(value)), exp.not_(exp.Exists(this=matches)))
    return Breach("orphans", scope, column.name, condition, ColumnRef(parent_id, parent_key.name))


def _own_name(scope: Scope) -> exp.Identifier:
    """What a query from `scope` calls its table."""
    table = scope.select().args["from_"].this
    name: exp.Identifier = table.args["alias"].this if table.alias else table.this
    return name
