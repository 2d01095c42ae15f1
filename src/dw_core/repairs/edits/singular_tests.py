"""The SQL of singular tests, for what dbt has no generic test of its own.

`reference` is a call such as `ref('orders')`, and columns come spelt as a model would spell them.
The table has an alias, since on some engines its name would hide a column of the same name.
"""

from __future__ import annotations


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
