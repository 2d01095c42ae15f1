"""dbt's data tests as the manifest declares them, and the keys that tests and constraints imply."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from dw_core.dbt.entry import Entry, columns_of, config_of, distinct, parents_of, unique_key_of
from dw_core.dbt.key_rules import ANY_REPEAT, KeyRule, read_condition
from dw_core.lineage.dbt_project import DbtTest
from dw_core.names import quote

_COLUMN_NAME = re.compile(r'[\w ]+|"[^"]+"|`[^`]+`')
_COLUMN_LISTS = ("combination_of_columns", "column_list")
_UNIQUENESS_TESTS = (
    "unique",
    "unique_combination_of_columns",
    "expect_column_values_to_be_unique",
    "expect_compound_columns_to_be_unique",
)


def tested_by(test: Mapping[str, Any]) -> tuple[str, ...]:
    """The node that a generic test is on, or all that a hand-written one reads."""
    if test.get("attached_node"):
        return (test["attached_node"],)
    # Old manifests and tests on sources attach nothing, and `relationships` also reads the other table.
    parents = parents_of(test)
    arguments = (test.get("test_metadata") or {}).get("kwargs") or {}
    names_in_call = re.findall(r"""['"]([^'"]+)['"]""", str(arguments.get("model")))
    ending = "." + ".".join(names_in_call)
    return tuple(parent for parent in parents if parent.endswith(ending)) or parents


def read_test(uid: str, entry: Entry, tested: str) -> DbtTest:
    """A generic test on the node whose unique id is `tested`."""
    metadata, config = entry["test_metadata"], config_of(entry)
    arguments = metadata.get("kwargs") or {}
    return DbtTest(
        uid,
        metadata.get("name") or "",
        _tested_columns(entry, arguments),
        str(config.get("severity") or "error").lower(),
        config.get("where") or arguments.get("row_condition"),
        _referenced_node(entry, tested) if "to" in arguments else None,
        arguments.get("field"),
        config.get("error_if"),
        config.get("warn_if"),
        config.get("fail_calc"),
        entry.get("name") or uid,
        arguments,
    )


def declared_keys(entry: Entry, tests: Iterable[DbtTest]) -> tuple[KeyRule, ...]:
    """What a node's tests and constraints declare unique, where that is columns and no expression.

    A model's `unique_key` is left out: it may name a partition, not a row. A snapshot's names a row.
    """
    declared = [_rule_of(test) for test in tests if test.name in _UNIQUENESS_TESTS]
    for constraint in _unique_constraints(entry):
        declared.append(KeyRule(tuple(constraint.get("columns") or ())))
    for name, column in columns_of(entry).items():
        if _unique_constraints(column):
            declared.append(KeyRule((name,)))
    if entry["resource_type"] == "snapshot":
        declared.append(KeyRule(unique_key_of(entry), _current_rows(entry), of_snapshot=True))
    rules = []
    for rule in declared:
        if rule.columns and all(_COLUMN_NAME.fullmatch(column) for column in rule.columns):
            rules.append(rule._replace(columns=tuple(_spelling(entry, column) for column in rule.columns)))
    return distinct(rules)


def _rule_of(test: DbtTest) -> KeyRule:
    """A test's tolerance. Where that cannot be worked out here, repeats warn and dbt's result decides."""
    error_if = read_condition(test.error_if) if test.severity == "error" else None
    warn_if = read_condition(test.warn_if) or ANY_REPEAT
    counts_keys = (test.fail_calc or "count(*)").replace(" ", "").lower() == "count(*)"
    if not counts_keys:
        error_if, warn_if = error_if if error_if == ANY_REPEAT else None, ANY_REPEAT
    if error_if == ANY_REPEAT:
        warn_if = ANY_REPEAT
    return KeyRule(test.columns, test.where, error_if, warn_if)


def _current_rows(snapshot: Entry) -> str:
    """The condition that a snapshot's row has not been replaced."""
    config = config_of(snapshot)
    valid_to = (config.get("snapshot_meta_column_names") or {}).get("dbt_valid_to") or "dbt_valid_to"
    if open_end := config.get("dbt_valid_to_current"):
        return f"{valid_to} IS NULL OR {valid_to} = ({open_end})"
    return f"{valid_to} IS NULL"


def _tested_columns(entry: Entry, arguments: Entry) -> tuple[str, ...]:
    """The test's list of columns if it has one, else the column that it is on."""
    for argument in _COLUMN_LISTS:
        listed = arguments.get(argument)
        if isinstance(listed, list):
            if listed:
                return tuple(map(str, listed))
            break
    column = entry.get("column_name") or arguments.get("column_name")
    return (str(column),) if column else ()


def _referenced_node(entry: Entry, tested: str) -> str:
    """The other node that a `relationships` test reads. Where there is none, the table refers to itself."""
    for parent in parents_of(entry):
        if parent != tested:
            return parent
    return tested


def _unique_constraints(entry: Entry) -> list[Entry]:
    constraints = entry.get("constraints")
    if not constraints:
        return []
    return [constraint for constraint in constraints if constraint.get("type") in ("primary_key", "unique")]


def _spelling(entry: Entry, column: str) -> str:
    """A column's name, quoted once if dbt quotes it, so that it is matched exactly."""
    bare = column.strip('"`')
    if bare != column or columns_of(entry).get(bare, {}).get("quote"):
        return quote(bare)
    return bare
