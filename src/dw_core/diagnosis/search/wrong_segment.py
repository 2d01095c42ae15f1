"""The label that nearly all of a source's wrong rows share, and most of its other rows do not."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlglot import exp

from dw_core.diagnosis.rules.load_findings import LOADERS_COLUMNS
from dw_core.diagnosis.rules.loads import NEARLY_ALL
from dw_core.diagnosis.search.load_columns import readable_families
from dw_core.diagnosis.search.load_counts import SourceRows, flag
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Finding
from dw_core.inert import inert
from dw_core.sql.expressions import column_names, count_star, is_null, output_column
from dw_core.sql.fragments import from_output
from dw_core.values.columns import Role, looks_sensitive, role_of_number, role_of_text
from dw_core.warehouse.family import Family

MOST_COLUMNS = 8
MOST_LABELS = 50
FEWEST_WRONG = 20
"""Fewer rows may share a label by chance, and would tell too much of each."""
_LONGEST_LABEL = 60


def with_segment(probe: Probe, finding: Finding, rows: SourceRows, named_columns: Collection[str]) -> Finding:
    """Add the segment to a finding, if there is one. It takes one query."""
    columns = _label_columns(probe, finding, rows)
    if rows.is_wrong is None or not columns:
        return finding
    nameable = []
    for number, column in enumerate(columns):
        name = rows.node.spelt(column)
        if name.lower() in named_columns and not looks_sensitive(name):
            nameable.append(number)
    by_label = _count_by_label(rows, rows.is_wrong, columns)
    answer = probe.fetch(_narrowest_label(by_label, nameable), rows.node)
    if not answer:
        return finding

    number, label, with_label, wrong, all_rows, all_wrong = answer[0]
    column = rows.node.spelt(columns[int(number)])
    segment = None if label is None else inert(str(label)[:_LONGEST_LABEL])
    shared = f"one label of {column}" if segment is None else f'{column} "{segment}"'
    how_many = f"All {int(wrong):,}" if wrong == all_wrong else f"{int(wrong):,} of the {int(all_wrong):,}"
    read = " that were read" if rows.scope or probe.reading.bound_of(rows.node.model) else ""
    share = int(with_label) / int(all_rows)
    sentence = f"{how_many} wrong rows{read} have {shared}, which {share:.1%} of all rows{read} have."
    return replace(finding, summary=f"{finding.summary} {sentence}", segment=segment, segment_column=column)


def _label_columns(probe: Probe, finding: Finding, rows: SourceRows) -> list[str]:
    """The columns that may hold labels. Those that make a row wrong would only repeat the fault."""
    at_fault = {rows.node.find(finding.column or "")}
    if rows.is_wrong and not rows.repeated_key:
        at_fault.update(column_names([rows.is_wrong]))
    labels, identifiers = [], []
    for column, family in readable_families(probe, rows.node).items():
        name = rows.node.spelt(column)
        if column in at_fault or name.lower().startswith(LOADERS_COLUMNS):
            continue
        role = _role(name, family)
        if role is Role.LABEL:
            labels.append(column)
        elif role is Role.IDENTIFIER and name.lower() != "id":
            identifiers.append(column)
    # Names and addresses are seldom labels, and must not crowd out those that are.
    in_order = sorted([*labels, *identifiers], key=lambda column: looks_sensitive(rows.node.spelt(column)))
    return in_order[:MOST_COLUMNS]


def _role(name: str, family: Family) -> Role:
    if family is Family.INTEGER:
        return role_of_number(name, whole=True)
    if family in (Family.TEXT, Family.BOOLEAN):
        return role_of_text(name)
    return Role.OTHER


def _count_by_label(rows: SourceRows, is_wrong: exp.Expr, columns: Sequence[str]) -> exp.Select:
    """The rows and wrong rows of each label of each column, from one pass over the table."""
    marked = from_output(rows.node, rows.scope).select(exp.alias_(flag(is_wrong), "dw_wrong"))
    label = exp.case(exp.column("dw_column"))
    numbers: exp.Query = exp.select(exp.alias_("0", "dw_column"))
    for number, column in enumerate(columns):
        marked = marked.select(exp.alias_(exp.cast(output_column(column), "text"), f"c{number}"))
        label = label.when(str(number), exp.column(f"c{number}"))
        if number:
            numbers = numbers.union(exp.select(str(number)), distinct=False)
    counts = exp.select(
        "dw_column",
        exp.alias_(label, "dw_label"),
        exp.alias_(count_star(), "with_label"),
        exp.alias_(exp.Sum(this=exp.column("dw_wrong")), "wrong"),
    )
    once_per_column = counts.from_(marked.subquery("dw_rows")).join(
        numbers.subquery("dw_columns"), join_type="cross"
    )
    return once_per_column.group_by("1", "2")


def _narrowest_label(by_label: exp.Select, nameable: Sequence[int]) -> exp.Select:
    """The rarest label that has nearly all wrong rows. It leaves the warehouse only if it may be named."""

    def of_column(aggregate: exp.Expr, name: str) -> exp.Expr:
        return exp.alias_(exp.Window(this=aggregate, partition_by=[exp.column("dw_column")]), name)

    with_totals = exp.select(
        "dw_column",
        "dw_label",
        "with_label",
        "wrong",
        of_column(exp.Sum(this=exp.column("with_label")), "all_rows"),
        of_column(exp.Sum(this=exp.column("wrong")), "all_wrong"),
        of_column(count_star(), "labels"),
    ).from_(by_label.subquery("dw_labels"))

    label: exp.Expr = exp.null()
    if nameable:
        label = exp.case().when(exp.column("dw_column").isin(*nameable), exp.column("dw_label"))
    found = exp.select(
        "dw_column", exp.alias_(label, "named"), "with_label", "wrong", "all_rows", "all_wrong"
    )
    found = found.from_(with_totals.subquery("dw_totals")).where(
        exp.not_(is_null(exp.column("dw_label"))),
        exp.column("labels") <= MOST_LABELS,
        exp.column("wrong") >= FEWEST_WRONG,
        exp.column("wrong") >= exp.column("all_wrong") * NEARLY_ALL,
        exp.column("with_label") * 2 < exp.column("all_rows"),
    )
    return found.order_by("with_label", "dw_column").limit(1)
