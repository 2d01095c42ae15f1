"""From the names of two of a project's tables to their difference."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from dw_core import progress
from dw_core.checks.inputs import Key
from dw_core.errors import UnknownName, did_you_mean
from dw_core.names import read_column
from dw_core.parity.comparison import compare
from dw_core.parity.difference import Difference, Options, Side
from dw_core.parity.keys import find_key
from dw_core.runtime.catalog import resolve
from dw_core.runtime.column_hints import sensitive_columns
from dw_core.runtime.examine import settings_of
from dw_core.runtime.members.names import locate, open_table
from dw_core.runtime.project import Project


def compare_tables(
    project: Project, left: str, right: str, options: Options, *, by_key: bool = True, is_alone: bool = False
) -> Difference:
    """Compare two tables by any of their names. Unless `by_key` is false, a key that is not given is found.

    `is_alone` says that nothing else in this process uses the warehouses, so their caches may be limited.
    Raises UnknownName for a table that does not exist, or a column to ignore that neither has.
    """
    sides, members = [], []
    declared: list[Key] = []
    with progress.step(f"Comparing {left} with {right}"), ExitStack() as connections:
        for name in (left, right):
            warehouse, relation = connections.enter_context(open_table(project, name))
            member, local_name = locate(project, name)
            if local_name.lower().replace('"', "").endswith(relation.name.lower()):
                # The catalog goes by lower-case names, so it may have led to another table.
                warehouse.describe(str(relation), asked_as=local_name)
            node = resolve(member, local_name)
            declared += [settings_of(member, node).key or (), *node.keys]
            sides.append(Side(warehouse, relation, sensitive_columns(member, node.id, relation)))
            members.append(member)
        one, other = sides
        if members[0] is members[1] or members[0].source == members[1].source:
            other = replace(other, warehouse=one.warehouse)
        _require_columns(sides, options.ignore)
        if by_key and not options.key:
            options = replace(options, key=find_key(one, other, declared, options.ignore))
        if is_alone and one.warehouse is not other.warehouse:
            one.warehouse.limit_cache()
            other.warehouse.limit_cache()
        return compare(one, other, options)


def _require_columns(sides: Sequence[Side], names: Sequence[str]) -> None:
    known = {column.name.lower() for side in sides for column in side.relation.columns}
    for name in names:
        if read_column(name).text.lower() not in known:
            hint = did_you_mean(name, known) or " Correct the name."
            raise UnknownName(f'Neither table has a column "{name}" to ignore.{hint}')
