"""Comparing one table with its copy, and keeping only the counts."""

from __future__ import annotations

from collections.abc import Iterator

from dw_core.errors import ConfigError, DwError, QueryError, StoreUnreachable, Unreachable, log_handled
from dw_core.migration.records import Comparison, Counts, Terms
from dw_core.names import read_column
from dw_core.parity import Difference, Options
from dw_core.parity.tables import compare_tables
from dw_core.runtime.members.names import open_table
from dw_core.runtime.project import Project


def compare_table(project: Project, table: str, terms: Terms) -> Comparison:
    """A table that cannot be compared gives an `error`, so that the rest of its wave is still compared."""
    began = project.now()
    try:
        ignored = _columns_to_ignore(project, table, terms)
        options = Options(key=terms.key, tolerance=terms.tolerance, ignore=ignored)
        difference = compare_tables(project, table, terms.destination, options)
    except StoreUnreachable:
        raise
    except QueryError:
        log_handled()  # The warehouse's words may quote a row, so they are not stored.
        error = f"A warehouse refused a query. To see why, run `dw diff {table} {terms.destination}`."
        return Comparison("error", began, terms, error=error)
    except DwError as failure:
        return Comparison(
            "error", began, terms, error=str(failure), is_retryable=isinstance(failure, Unreachable)
        )

    if not difference.is_same and not difference.is_different:
        return Comparison("error", began, terms, error=" ".join(difference.doubts))
    counts = Counts(
        source_rows=difference.left_rows,
        destination_rows=difference.right_rows,
        only_source=difference.only_left,
        only_destination=difference.only_right,
        changed=difference.changed,
        columns=dict(difference.columns),
        remarks=tuple(_remarks(difference)),
        key=difference.key,
        ignored=ignored,
    )
    return Comparison("same" if difference.is_same else "different", began, terms, counts)


def _columns_to_ignore(project: Project, table: str, terms: Terms) -> tuple[str, ...]:
    """The table's own, and those of the migration that either side has. A table is never its own copy."""
    with open_table(project, table) as (_, source), open_table(project, terms.destination) as (_, copy):
        if len(set(terms.warehouses)) == 1 and str(source) == str(copy):
            raise ConfigError(
                f"{terms.destination} is {table} itself. Correct the migration's `to` or `schemas`."
            )
    present = {column.name.lower() for column in (*source.columns, *copy.columns)}
    shared = [name for name in terms.ignore_if_present if read_column(name).text.lower() in present]
    return tuple(dict.fromkeys([*terms.ignore, *shared]))


def _remarks(difference: Difference) -> Iterator[str]:
    for name in difference.only_left_columns:
        yield f"the column {name} is only in the source"
    for name in difference.only_right_columns:
        yield f"the column {name} is only in the destination"
    for column in difference.retyped:
        if not column.is_compatible:
            yield f"{column.column} is {column.left} in the source and {column.right} in the destination"
    if not difference.is_complete:
        yield "the search stopped early, so there may be more"
