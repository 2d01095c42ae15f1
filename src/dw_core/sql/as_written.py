"""The parts of a model's SQL whose meaning sqlglot's `qualify` would change, and so must stay as written."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator

from sqlglot import exp

from dw_core.sql.expressions import is_aggregate, may_be_whole_row

# Keys in the `meta` of a node, which sqlglot carries along when it copies a query.
_SPELLING = "dw_spelling"
_HIDDEN_COLUMN = "dw_hidden"


def note_spellings(query: exp.Query) -> None:
    """Remember how each name is written, before all are given one case."""
    for identifier in query.find_all(exp.Identifier):
        identifier.meta[_SPELLING] = (identifier.name, identifier.quoted)


def restore_spellings(query: exp.Query) -> None:
    """Give their case back to names that are of no table or column: JSON keys, fields and functions."""
    for identifier in _case_sensitive_names(query):
        if spelling := identifier.meta.get(_SPELLING):
            identifier.set("this", spelling[0])
            identifier.set("quoted", spelling[1])


def _case_sensitive_names(query: exp.Query) -> Iterator[exp.Expr]:
    """Until columns are qualified, `doc.Name` cannot be told from a table's column."""
    tables = {
        source.alias for source in query.find_all(exp.Table, exp.Subquery, exp.Lateral, exp.Values, exp.Pivot)
    }
    for node in query.walk():
        if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func):
            if _is_dotted_name(node.this):
                yield from node.this.find_all(exp.Identifier)
        elif isinstance(node, exp.Dot):
            yield node.expression
        elif isinstance(node, (exp.Anonymous, exp.PropertyEQ)) and isinstance(node.this, exp.Identifier):
            yield node.this
        elif isinstance(node, exp.Alias) and _is_field(node):
            yield node.args["alias"]
        elif isinstance(node, exp.Column) and node.table and node.table not in tables:
            yield from node.parts[1:]


def _is_dotted_name(name: exp.Expr) -> bool:
    """Whether it is the schema in `schema.function()`, and no value that the function is called on."""
    return all(isinstance(part, (exp.Dot, exp.Identifier)) for part in name.walk())


def _is_field(alias: exp.Alias) -> bool:
    parent = alias.parent
    if isinstance(parent, exp.Select):
        return parent.args.get("kind") == "STRUCT" and isinstance(parent.parent, (exp.Array, exp.Subquery))
    return isinstance(parent, exp.Struct)


def hide_ambiguous_names(query: exp.Query, stored_columns: Collection[str]) -> None:
    """Keep from `qualify` each name in HAVING or QUALIFY that may be an input's column as well as an alias.

    Engines differ on which of the two it means, so it is left for the engine to say.
    """
    outputs = Counter(name for select in query.find_all(exp.Select) for name in select.named_selects)
    for clause in list(query.find_all(exp.Having, exp.Qualify)):
        select = clause.parent_select
        if select is None:
            continue
        aliases = {each.alias: each.this for each in select.selects if _gives_new_meaning(each)}
        for column in list(clause.find_all(exp.Column)):
            if column.table or column.name not in aliases or column.parent_select is not select:
                continue
            if column.find_ancestor(exp.AggFunc) and is_aggregate(aliases[column.name]):
                continue  # Aggregates do not nest, so it is the column.
            if column.name in stored_columns or outputs[column.name] > 1:
                hide(column)


def hide(column: exp.Column) -> None:
    """Put a placeholder for a column without a table, until `reveal_ambiguous_names`."""
    placeholder = exp.Var(this=column.name)
    placeholder.meta[_HIDDEN_COLUMN] = (column.name, column.meta)
    is_output = isinstance(column.parent, exp.Select) and column.arg_key == "expressions"
    column.replace(exp.Alias(this=placeholder, alias=column.this.copy()) if is_output else placeholder)


def _gives_new_meaning(selected: exp.Expr) -> bool:
    """Whether it is an alias for anything but the column of the same name."""
    if not isinstance(selected, exp.Alias):
        return False
    return not isinstance(selected.this, exp.Column) or selected.this.name != selected.alias


def reveal_ambiguous_names(query: exp.Query) -> None:
    """Undo each `hide`."""
    for placeholder in list(query.find_all(exp.Var)):
        if hidden := placeholder.meta.get(_HIDDEN_COLUMN):
            name, meta = hidden
            column = exp.column(name, quoted=True)
            column.meta.update(meta)
            placeholder.replace(column)


def can_drop_columns(query: exp.Query) -> bool:
    """Whether it is plain which columns are used. It is not with a whole row, or a name left as written."""
    if any(map(may_be_whole_row, query.walk())):
        return False
    for clause in query.find_all(exp.Group, exp.Having, exp.Qualify):
        if any(not column.table for column in clause.find_all(exp.Column)):
            return False
    return True


def name_values_columns(query: exp.Query, first_name: str) -> None:
    """Spell out the names that the engine gives the columns of VALUES, which count up from `first_name`."""
    prefix, first_number, _ = re.split(r"(\d+)", first_name)
    for values in query.find_all(exp.Values):
        alias = values.args.get("alias") or exp.TableAlias()
        if alias.columns or not isinstance(values.parent, (exp.From, exp.Join)):
            continue
        width = len(values.expressions[0].expressions)
        names = [f"{prefix}{int(first_number) + index}" for index in range(width)]
        alias.set("columns", [exp.to_identifier(name) for name in names])
        values.set("alias", alias)
