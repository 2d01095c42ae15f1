"""Reading, building and rewriting single SQL expressions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from sqlglot import exp

OUTPUT_ALIAS = "dw_row"
"""The table alias in an expression over a query node's output, whichever node that is."""
Conditions = tuple[exp.Expr, ...]
"""Conditions that must all be true."""
_CLOCKS = (exp.CurrentDate, exp.CurrentDatetime, exp.CurrentTimestamp, exp.Localtimestamp)


def output_column(name: str) -> exp.Column:
    """A column of a query node's output."""
    return exp.column(name, OUTPUT_ALIAS, quoted=True)


def output_columns(names: Iterable[str]) -> list[exp.Column]:
    """Several columns of a query node's output."""
    return [output_column(name) for name in names]


def count_star() -> exp.Count:
    """`COUNT(*)`."""
    return exp.Count(this=exp.Star())


def count_where(condition: exp.Expr) -> exp.Count:
    """The number of rows that meet a condition, in a form that every dialect has."""
    return exp.Count(this=exp.case().when(condition, "1"))


def is_null(value: exp.Expr) -> exp.Expr:
    """`value IS NULL`."""
    operand = value.copy() if isinstance(value, exp.Column) else exp.paren(value)
    return exp.Is(this=operand, expression=exp.null())


def is_blank(value: exp.Expr) -> exp.Expr:
    """The condition that a value, as text, is empty or only spaces."""
    return exp.Trim(this=exp.cast(value, "text")).eq(exp.Literal.string(""))


def none_null(values: Iterable[exp.Expr]) -> Conditions:
    """The conditions that none of the values is NULL."""
    return tuple(exp.not_(is_null(value)) for value in values)


def conjuncts(condition: exp.Expr | None) -> Conditions:
    """Split a condition or a WHERE clause at its ANDs. A plain TRUE is left out."""
    if isinstance(condition, exp.Where):
        condition = condition.this
    parts = []
    stack = [condition]
    while stack:
        part = stack.pop()
        while isinstance(part, exp.Paren):
            part = part.this
        if isinstance(part, exp.And):
            stack += [part.expression, part.this]
        elif part is not None and part != exp.true():
            parts.append(part)
    return tuple(parts)


def source_clauses(select: exp.Expr) -> list[exp.Expr]:
    """A SELECT's FROM clause and its joins, in order."""
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [clause for clause in clauses if clause]


def sources_of(select: exp.Expr) -> list[exp.Expr]:
    """The tables and subqueries in a SELECT's FROM clause and joins, in order."""
    return [clause.this for clause in source_clauses(select)]


def clause_around(part: exp.Expr, query: exp.Expr) -> exp.Expr:
    """The output or the clause of a query that holds a part of it."""
    while part.parent and part.parent is not query:
        part = part.parent
    return part


def outputs_meant_by(column: exp.Column, select: exp.Query) -> list[exp.Expr]:
    """The values whose alias a column without a table may be. An output sees only the aliases before it."""
    own, values = clause_around(column, select), []
    for output in select.selects:
        if output is own:
            break
        if output.alias == column.parts[0].name:
            values.append(output.unalias())
    return values


def may_be_whole_row(part: exp.Expr) -> bool:
    """Whether it is a table's name in place of a value, as in `to_json(orders)`. sqlglot marks only some."""
    if not isinstance(part, exp.Column) or part.table:
        return isinstance(part, exp.TableColumn)
    select = part.parent_select
    return select is not None and any(source.alias_or_name == part.name for source in sources_of(select))


def is_aggregate(expression: exp.Expr) -> bool:
    """Whether it calls an aggregate function, outside any subquery or window."""
    for part in expression.walk(prune=lambda part: isinstance(part, (exp.Query, exp.Window))):
        if isinstance(part, exp.AggFunc):
            return True
    return False


def spans_rows(expression: exp.Expr) -> bool:
    """Whether its value depends on more than one row, through an aggregate or a window function."""
    return is_aggregate(expression) or expression.find(exp.Window) is not None


def free_columns(expression: exp.Expr) -> Iterator[exp.Column]:
    """The columns that an expression reads, except those that belong to a subquery inside it."""
    for column in expression.find_all(exp.Column, bfs=False):
        if not _belongs_to_subquery(column, expression):
            yield column


def _belongs_to_subquery(column: exp.Column, outermost: exp.Expr) -> bool:
    ancestor: exp.Expr | None = column
    while ancestor is not None and ancestor is not outermost:
        ancestor = ancestor.parent
        if isinstance(ancestor, exp.Select):
            aliases = [source.alias for source in sources_of(ancestor)]
            if not column.table or column.table in aliases:
                return True
    return False


def value_columns(expression: exp.Expr) -> Iterator[exp.Column]:
    """The columns whose values may come out of an expression: none that it only tests, counts or sorts by."""
    if isinstance(expression, exp.Column):
        yield expression
        return
    parts: Iterable[exp.Expr | None] = expression.iter_expressions()
    if isinstance(expression, (exp.Predicate, exp.Count, exp.CountIf)):
        parts = ()
    elif isinstance(expression, exp.Case):
        parts = *expression.args["ifs"], expression.args.get("default")
    elif isinstance(expression, exp.If):
        parts = expression.args.get("true"), expression.args.get("false")
    elif isinstance(expression, (exp.Window, exp.Filter, exp.Order, exp.ArgMax, exp.ArgMin)):
        parts = (expression.this,)
    elif isinstance(expression, exp.Select):
        parts = expression.selects
    for part in parts:
        if part is not None:
            yield from value_columns(part)


def reads_clock(expression: exp.Expr) -> bool:
    """Whether the expression depends on the current date or time."""
    for node in expression.walk():
        if isinstance(node, _CLOCKS) or (isinstance(node, exp.Anonymous) and node.name.lower() == "now"):
            return True
    return False


def columns_in(expressions: Iterable[exp.Expr]) -> list[exp.Column]:
    """The free columns of several expressions, in order and with repeats."""
    columns: list[exp.Column] = []
    for expression in expressions:
        columns.extend(free_columns(expression))
    return columns


def aliases_in(*expressions: exp.Expr) -> set[str]:
    """The aliases of the tables that the expressions read."""
    return {column.table for column in columns_in(expressions)}


def column_names(expressions: Iterable[exp.Expr]) -> tuple[str, ...]:
    """The distinct names of the columns that the expressions read, in order."""
    names = [column.name for column in columns_in(expressions)]
    return tuple(dict.fromkeys(names))


def reading_only(alias: str, conditions: Iterable[exp.Expr]) -> Conditions:
    """The conditions that read the table `alias` and no other."""
    return tuple(condition for condition in conditions if aliases_in(condition) == {alias})


def not_reading(aliases: Iterable[str], conditions: Iterable[exp.Expr]) -> Conditions:
    """The conditions that read none of these tables."""
    unwanted = set(aliases)
    return tuple(condition for condition in conditions if unwanted.isdisjoint(aliases_in(condition)))


def substitute(expression: exp.Expr, alias: str, formulas: Mapping[str, exp.Expr]) -> exp.Expr:
    """Copy an expression, with each column of the table `alias` replaced by the formula of that name."""
    wrapper = exp.paren(expression)  # Gives the root a parent, so that it can be replaced too.
    for column in list(free_columns(wrapper)):
        if column.table != alias:
            continue
        formula = formulas[column.name]
        is_atom = isinstance(formula, (exp.Column, exp.Func)) and not isinstance(formula, exp.Binary)
        if is_atom or column.parent is wrapper:
            column.replace(formula.copy())
        else:
            column.replace(exp.paren(formula))
    rewritten: exp.Expr = wrapper.this.pop()
    return rewritten


def realias(expression: exp.Expr, old: str, new: str = OUTPUT_ALIAS) -> exp.Expr:
    """Copy an expression, so that it reads the table `new` where it read `old`."""
    moved = {name: exp.column(name, new, quoted=True) for name in column_names([expression])}
    return substitute(expression, old, moved)


def over_output_of(alias: str, expressions: Iterable[exp.Expr]) -> tuple[exp.Expr, ...]:
    """Restate expressions that read the input `alias` as expressions over that input's own output."""
    return tuple(realias(expression, alias) for expression in expressions)
