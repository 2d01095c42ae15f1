"""Digests of what a query computes, which are equal however it is laid out.

They leave out aliases, the names and order of CTEs, parentheses, and any SELECT that only passes rows on.
Equal digests mean equal results. Unequal ones may still give the same rows.
"""

from __future__ import annotations

import hashlib

from sqlglot import exp

from dw_core.review.scopes import left_out_by, source_of, stars_of
from dw_core.sql.expressions import clause_around, is_aggregate, may_be_whole_row, outputs_meant_by
from dw_core.sql.query_graph import QueryGraph
from dw_core.sql.query_node import QueryNode


class Fingerprints:
    """The digests of one query graph's nodes."""

    def __init__(self, graph: QueryGraph) -> None:
        self._graph = graph
        self._known: dict[tuple[QueryNode, str | None], str] = {}

    def rows(self, node: QueryNode) -> str:
        """What decides which rows a node has."""
        if (node, None) not in self._known:
            self._known[node, None] = self._rows(node)
        return self._known[node, None]

    def column(self, node: QueryNode, name: str) -> str:
        """How a column is computed. `*` stands for all that the node does not name."""
        if (node, name) not in self._known:
            self._known[node, name] = self._column(node, name)
        return self._known[node, name]

    def _rows(self, node: QueryNode) -> str:
        if node.query is None:
            return _digest(node.model)
        if node.branches:
            is_union_all = isinstance(node.query, exp.Union) and not node.clause("distinct")
            branches = [self.rows(each) if is_union_all else self._whole(each) for each in node.branches]
            return _digest(node.query.key, branches, self._clauses(node, "this", "expression"))
        clauses = self._clauses(node, "expressions")
        first = next(iter(node.inputs.values()), None)
        deciding = _set_returning(node)
        reads_plainly = first and len(clauses) == 1 and _has_only(node.clause("from_").this, "this", "alias")
        if first and reads_plainly and not (deciding or node.aggregates or _depends_on_all_columns(node)):
            return self.rows(first)
        distinct, group = node.clause("distinct"), node.clause("group")
        if distinct and not distinct.args.get("on"):
            deciding = node.selects
        elif group and (group.args.get("all") or group.find(exp.Literal)):
            deciding = [select for select in node.selects if not is_aggregate(select)]
        values = [self._tree(select.unalias(), node) for select in deciding]
        if _depends_on_all_columns(node) or any(select.is_star for select in deciding):
            values += map(self._whole, filter(None, (*node.inputs.values(), *node.subquery_inputs)))
        return _digest(clauses, node.aggregates, values)

    def _whole(self, node: QueryNode) -> str:
        columns = [(name, self.column(node, name)) for name in node.columns]
        passed_on = [self._whole(source) for _, source in stars_of(node)]
        return _digest(self.rows(node), columns, passed_on, [self._whole(each) for each in node.branches])

    def _column(self, node: QueryNode, name: str) -> str:
        if node.is_stored:
            return _digest(node.model, name)
        if node.branches:
            if "*" in node.columns or any("*" in branch.columns for branch in node.branches):
                return _digest(name, self._whole_branches(node))  # They are matched by unknown positions.
            return _digest([self.column(*part) for part in node.in_branches(name)])
        if name != "*" and name in node.columns:
            values = [select.unalias() for select in node.selects if select.alias_or_name == name]
            digests = [self._tree(value, node) for value in values]
            spans_rows = node.aggregates or any(value.find(exp.Window) for value in values)
            if spans_rows and not all(isinstance(value, exp.Column) for value in values):
                return _digest(digests, self.rows(node))
            return digests[0] if len(digests) == 1 else _digest(digests)
        passed = []
        for star, source in stars_of(node):
            if (name == "*" or source.may_have(name)) and name.lower() not in left_out_by(star):
                value = self._of_input(node, list(node.inputs.values()).index(source), source, name)
                passed.append(value if _has_only(star) else _digest(value, self._tree(star, node)))
        return passed[0] if len(passed) == 1 else _digest(passed)

    def _whole_branches(self, node: QueryNode) -> list[str]:
        return [self._whole(branch) for branch in node.branches]

    def _of_input(self, node: QueryNode, position: int, source: QueryNode, name: str) -> str:
        value = self.column(source, name)
        return value if len(node.inputs) == 1 else _digest(position, value)

    def _clauses(self, node: QueryNode, *but: str) -> list[tuple[str, str]]:
        arguments = node.query.args if node.query else {}
        return [
            (key, self._tree(value, node))
            for key, value in sorted(arguments.items())
            if key not in but and _is_set(value)
        ]

    def _tree(self, value: object, node: QueryNode) -> str:
        if isinstance(value, list):
            return _digest([self._tree(item, node) for item in value])
        if not isinstance(value, exp.Expr):
            return str(value)
        if isinstance(value, exp.Paren):
            return self._tree(value.this, node)
        if isinstance(value, exp.Identifier):
            return value.name
        if isinstance(value, exp.Column) and not value.is_star:
            return self._read(value, node)
        arguments = {key: each for key, each in value.args.items() if _is_set(each)}
        if isinstance(value, exp.Table) and (source := self._graph.nodes_read_by(value).get(value.alias)):
            arguments |= {"this": self.rows(source), "alias": value.alias_column_names}
        elif isinstance(value, exp.Join) and value.kind in ("INNER", "OUTER"):
            del arguments["kind"]
        elif isinstance(value, (exp.Anonymous, exp.Var)):
            arguments["this"] = value.name.lower()
        elif isinstance(value, exp.EQ):
            return _digest("=", sorted(self._tree(side, node) for side in (value.this, value.expression)))
        return _digest(value.key, [(key, self._tree(each, node)) for key, each in sorted(arguments.items())])

    def _read(self, column: exp.Column, node: QueryNode) -> str:
        source = source_of(column, self._graph)
        if source and source.node and column.find_ancestor(exp.Select) is node.query:
            return self._of_input(node, source.position, source.node, column.name)
        if source and source.node:
            return _digest(source.depth, source.position, self.column(source.node, column.name))
        # It may be a struct's field, an alias of this SELECT, or a column of any input that is not known.
        name = column.parts[0].name
        meanings = [part.name for part in column.parts]
        for each in filter(None, (*node.inputs.values(), *node.subquery_inputs)):
            if each.may_have(name):
                meanings.append(self.column(each, name))
        if isinstance(node.query, exp.Select):
            meanings += [self._tree(value, node) for value in outputs_meant_by(column, node.query)]
        return _digest(meanings)


def _depends_on_all_columns(node: QueryNode) -> bool:
    """Whether it pivots, joins by whatever names agree, or takes whole rows as values."""
    assert node.query is not None
    for part in node.query.walk():
        if isinstance(part, (exp.Pivot, exp.Columns)) or may_be_whole_row(part):
            return True
        if isinstance(part, exp.Join) and (part.method or part.args.get("using")):
            return True
        is_star = isinstance(part, exp.Star) and not isinstance(part.parent, exp.Count)
        if is_star and not clause_around(part, node.query).is_star:
            return True
    return False


def _set_returning(node: QueryNode) -> list[exp.Expr]:
    """The outputs that make several rows of one."""
    return [select for select in node.selects if select.find(exp.Explode, exp.Unnest, exp.GenerateSeries)]


def _has_only(expression: exp.Expr, *keys: str) -> bool:
    return all(key in keys or not _is_set(value) for key, value in expression.args.items())


def _is_set(value: object) -> bool:
    return value is not None and value is not False and not (isinstance(value, list) and not value)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:24]
