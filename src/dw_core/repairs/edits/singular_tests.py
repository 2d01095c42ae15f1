"""The SQL of singular tests, for what dbt has no generic test of its own.

`reference` is a call such as `ref('orders')`, and columns come spelt as a model would spell them.
The table has an alias, since on some engines its name would hide a column of the same name.
"""

from __future__ import annotations

from dataclasses import dataclass
from textwrap import indent

ALIAS = "dw_table"


@dataclass(frozen=True)
class Rows:
    """The rows of a table that a test reads."""

    reference: str = ""
    filter: str | None = None
    day_column: str | None = None
    """If set, only the rows of the newest day in this column."""


@dataclass(frozen=True)
class Measure:
    """One aggregate, over those of `rows` that meet `condition`."""

    value: str
    condition: str = ""
    rows: Rows = Rows()


def measure_query(measure: Measure) -> str:
    """A query with one row, whose one column is the measure."""
    rows = measure.rows
    table = f"{{{{ {rows.reference} }}}} as {ALIAS}"
    conditions = [rows.filter, measure.condition]
    if rows.day_column:
        day = f"cast({rows.day_column} as date)"
        among = f" where {rows.filter}" if rows.filter else ""
        conditions.append(f"{day} = (select max({day}) from {table}{among})")
    wanted = [condition for condition in conditions if condition]
    if len(wanted) > 1:
        wanted = [f"({condition})" for condition in wanted]
    query = f"select {measure.value} as measured\nfrom {table}\n"
    if wanted:
        query += "where " + "\n    and ".join(wanted) + "\n"
    return query


def bound_test(measure: Measure, limit: float, *, is_ceiling: bool) -> str:
    """A test that the measure is at most `limit`, or at least."""
    operator = ">" if is_ceiling else "<"
    return (
        "select measured\n"
        "from (\n"
        f"{indent(measure_query(measure), '    ')}"
        ") as dw_measure\n"
        f"where measured {operator} {limit:.15g}\n"
    )


def unique_key_test(reference: str, columns: list[str], *, warn: bool) -> str:
    """A test that a key of several columns is unique. With `warn`, it never fails the build."""
    key = ", ".join(columns)
    is_whole = " and ".join(f"{column} is not null" for column in columns)
    query = (
        f"select {key}, count(*) as copies\n"
        f"from {{{{ {reference} }}}} as dw_table\n"
        f"where {is_whole}\n"
        f"group by {key}\n"
        "having count(*) > 1\n"
    )
    if warn:
        return "{{ config(severity='warn') }}\n\n" + query
    return query


def null_ceiling_test(reference: str, column: str, limit: float) -> str:
    """A test that the share of NULLs in the column is at most `limit`."""
    return (
        f"-- Some NULLs are normal in this column, so this fails only above {limit * 100:g}%.\n"
        "select all_rows, null_rows\n"
        "from (\n"
        f"    select count(*) as all_rows, count(*) - count({column}) as null_rows\n"
        f"    from {{{{ {reference} }}}} as dw_table\n"
        ") as counted\n"
        f"where null_rows > {limit:g} * all_rows\n"
    )
