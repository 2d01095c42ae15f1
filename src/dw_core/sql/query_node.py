"""One step of a model's SQL, and how to read it.

A model is cut into steps that each have a name: its CTEs, its derived tables, the branches of its unions
and its last SELECT. Every column in a step is qualified, and every `*` spelt out where the columns are known.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

ROW = "dw_row"
"""The alias in a condition on the output of a step, whichever step that is."""
EPHEMERAL = "__dbt__cte__"
"""What dbt puts before the name of an ephemeral model that it writes into a reader."""
WRITTEN = "dw_written"
"""Where a table that has been pointed at a step keeps the name that the model gave it."""
Conditions = tuple[exp.Expr, ...]


class Untraceable(Exception):
    """The trail ends here. The message says why, as a sentence for `ruled_out`."""


@dataclass(eq=False)
class QueryNode:
    name: str
    owner: str
    """The node whose SQL this is part of, or whose table it is."""
    columns: tuple[str, ...]
    query: exp.Query | None = None
    """None for a stored table or view."""
    inputs: dict[str, QueryNode | None] = field(default_factory=dict)
    """What a SELECT reads, by alias and in order. None stands for UNNEST, VALUES and the like."""
    branches: tuple[QueryNode, ...] = ()
    table: exp.Table | None = None
    spellings: Mapping[str, str] = field(default_factory=dict)
    """A stored table's columns, as the catalogue spells them."""
    is_view: bool = False

    @property
    def stored(self) -> bool:
        return self.query is None

    @property
    def joins(self) -> list[exp.Join]:
        return self.clause("joins") or []

    @property
    def where(self) -> Conditions:
        return conjuncts(self.clause("where"))

    @property
    def aggregates(self) -> bool:
        selects = self.query.selects if self.query and not self.branches else ()
        return bool(self.clause("group")) or any(map(is_aggregate, selects))

    @property
    def reduces(self) -> bool:
        """Whether it may return fewer rows than its FROM and WHERE give."""
        return self.aggregates or any(map(self.clause, ("distinct", "qualify", "having", "limit")))

    def clause(self, name: str) -> Any:
        return self.query.args.get(name) if self.query else None

    def find(self, name: str) -> str | None:
        """The column that a check or a person means."""
        bare = name.strip('"`')
        if bare in self.columns:
            return bare
        return next((column for column in self.columns if column.lower() == bare.lower()), None)

    def spelt(self, column: str) -> str:
        return self.spellings.get(column, column)

    def formula(self, column: str) -> exp.Expr:
        """How a SELECT computes one of its columns."""
        for select in self.query.selects if self.query and not self.branches else ():
            if select.alias_or_name == column and not select.is_star:
                return select.unalias().unnest()
        raise Untraceable(f"The SQL of {self.owner} does not show where {column} comes from.")

    def in_branch(self, column: str, branch: QueryNode) -> str | None:
        """A union's column as one branch calls it."""
        if self.clause("by_name") or "*" in (*self.columns, *branch.columns):
            return column if column in branch.columns or "*" in branch.columns else None
        position = self.columns.index(column) if column in self.columns else len(branch.columns)
        return branch.columns[position] if position < len(branch.columns) else None

    def input(self, alias: str) -> QueryNode:
        if found := self.inputs.get(alias):
            return found
        raise Untraceable(
            f"{self.owner} reads {alias or 'something'}, which is no table that can be measured."
        )

    def inward(self, expression: exp.Expr) -> exp.Expr | None:
        """An expression over this step's output, rewritten over its inputs. None if no one row decides it."""
        formulas = {c.name: self.formula(c.name) for c in free_columns(expression) if c.table == ROW}
        if any(is_aggregate(formula) or formula.find(exp.Window) for formula in formulas.values()):
            return None
        return substitute(expression, ROW, formulas)


def own(column: str) -> exp.Column:
    return exp.column(column, ROW, quoted=True)


def conjuncts(condition: exp.Expr | None) -> Conditions:
    found, waiting = [], [condition.this if isinstance(condition, exp.Where) else condition]
    while waiting:
        part = waiting.pop()
        while isinstance(part, exp.Paren):
            part = part.this
        if isinstance(part, exp.And):
            waiting += [part.expression, part.this]
        elif part is not None and part != exp.true():
            found.append(part)
    return tuple(found)


def sources_of(select: exp.Expr) -> list[exp.Expr]:
    return [clause.this for clause in (select.args.get("from_"), *(select.args.get("joins") or ())) if clause]


def is_aggregate(expression: exp.Expr) -> bool:
    outside = expression.walk(prune=lambda node: isinstance(node, (exp.Query, exp.Window)))
    return any(isinstance(node, exp.AggFunc) for node in outside)


def free_columns(expression: exp.Expr) -> Iterator[exp.Column]:
    """Its columns, but for those that belong to a subquery inside it."""
    for column in expression.find_all(exp.Column, bfs=False):
        node: exp.Expr | None = column
        while node is not None and node is not expression:
            node = node.parent
            if isinstance(node, exp.Select) and column.table in ("", *(s.alias for s in sources_of(node))):
                break
        else:
            yield column


def aliases_in(*expressions: exp.Expr) -> set[str]:
    return {column.table for expression in expressions for column in free_columns(expression)}


def substitute(expression: exp.Expr, alias: str, formulas: Mapping[str, exp.Expr]) -> exp.Expr:
    holder = exp.paren(expression)
    for column in [c for c in free_columns(holder) if c.table == alias]:
        formula = formulas[column.name]
        is_atom = isinstance(formula, (exp.Column, exp.Func)) and not isinstance(formula, exp.Binary)
        column.replace(formula.copy() if is_atom or column.parent is holder else exp.paren(formula))
    changed: exp.Expr = holder.this.pop()
    return changed


def realias(expression: exp.Expr, old: str, new: str = ROW) -> exp.Expr:
    names = (column.name for column in free_columns(expression))
    return substitute(expression, old, {name: exp.column(name, new, quoted=True) for name in names})


def column_names(expressions: Iterable[exp.Expr]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(c.name for expression in expressions for c in free_columns(expression)))


def passage(rows: QueryNode, column: str) -> Iterator[tuple[QueryNode, str]]:
    """The steps through which a column passes unchanged, back to a stored table or to where it is made."""
    while True:
        yield rows, column
        if rows.stored or rows.branches or column not in rows.columns:
            return
        formula = rows.formula(column)
        if not isinstance(formula, exp.Column) or not (source := rows.inputs.get(formula.table)):
            return
        rows, column = source, formula.name


def shown(expression: exp.Expr, step: QueryNode, dialect: str) -> str:
    """SQL for a sentence, without the quotes that were added to every name, or aliases that say nothing."""
    plain = expression.copy()
    for column in list(free_columns(plain)) if len(step.inputs) == 1 else ():
        column.set("table", None)
    for table in plain.find_all(exp.Table):
        table.set("this", exp.to_identifier(table.meta.get(WRITTEN, table.name)))
    for identifier in plain.find_all(exp.Identifier):
        if identifier.name.isidentifier():
            identifier.set("quoted", False)
    return plain.sql(dialect).replace(EPHEMERAL, "")
