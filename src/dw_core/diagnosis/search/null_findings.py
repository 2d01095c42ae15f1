"""The findings about NULLs that begin in a table or in an expression. For joins, see `unmatched_findings`."""

from __future__ import annotations

from sqlglot import exp

from dw_core.diagnosis.search.position import Position, not_rebuilt_finding
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.expressions import count_star, is_null, none_null, output_column
from dw_core.sql.fragments import from_inputs, from_output
from dw_core.sql.query_node import QueryNode
from dw_core.words import count

LONGEST_FORMULA = 120
MOST_EXAMPLE_ROWS = 100


def source_nulls_finding(probe: Probe, at: Position) -> Finding:
    """The NULLs begin in this stored table. They are counted in all of it, as its owner would count them."""
    column = at.names[0]
    rows, nulls = probe.counts(from_output(at.node), at.node, is_null(output_column(at.columns[0])))
    summary = (
        f"The NULLs begin in {probe.title(at.model)}: {column} is NULL in {nulls:,} of {count(rows, 'row')}."
    )
    evidence: tuple[str, ...] = ()
    if at.path_downstream:
        path = " -> ".join(f"{model}.{names[0]}" for model, names in reversed(at.path))
        evidence = (f"They are passed on: {path}.",)
    query = probe.owner_query(_null_count_query(at))
    return Finding("source_nulls", at.model, summary, evidence, query, column=column, rows=nulls)


def leftover_nulls_finding(probe: Probe, at: Position) -> Finding:
    """This stored table has NULLs from an earlier build, which its SQL no longer gives."""
    return not_rebuilt_finding(probe, at, f"NULLs in {at.names[0]}", _null_count_query(at))


def expression_nulls_finding(
    probe: Probe, at: Position, formula: exp.Expr, inputs: list[exp.Column]
) -> Finding:
    """This SELECT's `formula` gives NULL in rows where none of its `inputs` is NULL."""
    node, column = at.node, at.names[0]
    null_rows = from_inputs(node, (*node.where, is_null(formula), *none_null(inputs)))
    (nulls,) = probe.counts(null_rows, node)
    summary = (
        f"{column} is NULL in {count(nulls, 'row')} of {node.model}: "
        f"{quoted_formula(probe, formula, node)} gives NULL though none of its inputs is."
    )
    shown: list[exp.Expr] = [input_column.copy() for input_column in inputs]
    examples = null_rows.select(*(shown or [exp.Star()])).limit(MOST_EXAMPLE_ROWS)
    query = probe.owner_query(examples)
    return Finding("expression_nulls", node.model, summary, query=query, column=column, rows=nulls)


def quoted_formula(probe: Probe, formula: exp.Expr, node: QueryNode) -> str:
    """A formula in backticks for a sentence, cut short if it is long."""
    text = probe.readable(formula, node)
    if len(text) > LONGEST_FORMULA:
        text = text[: LONGEST_FORMULA - 3] + "..."
    return f"`{text}`"


def _null_count_query(at: Position) -> exp.Select:
    nulls = count_star() - exp.Count(this=output_column(at.columns[0]))
    return from_output(at.node).select(exp.alias_(count_star(), "row_count"), exp.alias_(nulls, "null_count"))
