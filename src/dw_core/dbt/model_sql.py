"""Finding a model's SQL: in the manifest, in dbt's `compiled` folder, or by rendering its template."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from sqlglot import exp

from dw_core.dbt.entry import is_table_name
from dw_core.dbt.render import CannotRender, cte_name, parent_nodes, render
from dw_core.errors import QueryError, logged_and_ignored
from dw_core.lineage.dbt_project import DbtNode, DbtProject
from dw_core.sql.query_node import Untraceable

Parser = Callable[[str], exp.Query]
"""Raises QueryError for what is not one query that only reads."""

_PART = r'(?:"[^"\n]+"|`[^`\n]+`|\b\w+\b)'


def model_query(node: DbtNode, project: DbtProject, parse: Parser) -> exp.Query | None:
    """A model's query, or None for a source or a seed. Raises Untraceable if its SQL cannot be had."""
    if node.resource_type not in ("model", "snapshot"):
        return None
    if node.language != "sql":
        raise Untraceable(f"{node.name} is written in {node.language.title()}, so it is not followed.")
    try:
        return _full_build_query(node, project, parse)
    except CannotRender:
        raise Untraceable(
            f"The manifest has no SQL for {node.name}. Run `dbt compile`, or use the manifest of a build."
        ) from None
    except QueryError:
        raise Untraceable(f"The SQL of {node.name} could not be read as one query.") from None


def model_text(node: DbtNode, project: DbtProject) -> str | None:
    """A model's SQL without parsing it, or None if it has none that can be had.

    It may read an ephemeral parent by the name of its CTE without defining that.
    """
    if node.resource_type not in ("model", "snapshot") or node.language != "sql":
        return None
    compiled = node.compiled_code or _compiled_file(node, project)
    if compiled and not _may_be_partial(node, compiled):
        return compiled
    try:
        return render(node, project)
    except CannotRender:
        return compiled


def sql_of_test(name: str, project: DbtProject) -> str | None:
    """A test's compiled SQL, or else its template rendered. None if neither can be had."""
    if name in project.test_queries or name not in project.singular_tests:
        return project.test_queries.get(name)
    with logged_and_ignored(CannotRender):
        return render(project.singular_tests[name], project)
    return None


def _full_build_query(node: DbtNode, project: DbtProject, parse: Parser) -> exp.Query:
    """dbt's compiled SQL if it reads every row. Else the rendered template, if that can be had."""
    compiled = node.compiled_code or _compiled_file(node, project)
    if compiled and not _may_be_partial(node, compiled):
        return parse(compiled)
    try:
        query = parse(render(node, project))
    except (CannotRender, QueryError):
        if not compiled:
            raise
        return parse(compiled)
    _inline_ephemeral_parents(query, node, project, parse)
    return query


def _inline_ephemeral_parents(query: exp.Query, node: DbtNode, project: DbtProject, parse: Parser) -> None:
    """Put a CTE for each ephemeral parent before the query's own, as dbt does when it compiles."""
    inlined = []
    for parent in _ephemeral_parents(node, project):
        alias = exp.TableAlias(this=exp.to_identifier(cte_name(parent)))
        inlined.append(exp.CTE(this=model_query(parent, project, parse), alias=alias))
    if inlined:
        clause = query.args.get("with_")
        recursive = clause.args.get("recursive") if clause else None
        query.set("with_", exp.With(expressions=[*inlined, *query.ctes], recursive=recursive))


def _ephemeral_parents(node: DbtNode, project: DbtProject) -> list[DbtNode]:
    return [parent for parent in parent_nodes(node, project) if not parent.relation]


def _may_be_partial(node: DbtNode, compiled: str) -> bool:
    """Whether `compiled` may be an incremental run's SQL, which reads only the last days.

    SQL that filters on `this` does not count, since that filter is recognised for what it is.
    """
    if node.materialized != "incremental" or (node.relation and node.relation in compiled):
        return False
    return "is_incremental" in node.raw_code or node.incremental_strategy == "microbatch"


def _compiled_file(node: DbtNode, project: DbtProject) -> str | None:
    """This dbt target's newest compiled SQL on disk, unless a file that goes into it has changed since.

    The target folder's subfolders are searched too, since Dagster gives each run its own.
    """
    if not (project.target and project.folder and node.path and node.own):
        return None
    with suppress(OSError, ValueError):
        tail = f"compiled/{node.package}/{node.path}"
        candidates = [folder / tail for folder in (project.target, *project.target.iterdir())]
        last_edit = max(map(_modified_at, _source_files(node, project, project.folder)))
        for file in sorted(filter(Path.is_file, candidates), key=_modified_at, reverse=True):
            if _modified_at(file) < last_edit:
                break
            sql = file.read_text(encoding="utf-8")
            if not any(_is_read_elsewhere(relation, sql) for relation in _relations_read(node, project)):
                return sql
    return None


def _relations_read(node: DbtNode, project: DbtProject) -> Iterator[str]:
    """The tables that a model reads, itself or through ephemeral models."""
    for parent in parent_nodes(node, project):
        if parent.relation:
            yield parent.relation
        else:
            yield from _relations_read(parent, project)


def _is_read_elsewhere(relation: str, sql: str) -> bool:
    """Whether `sql` has that table only in another schema or database, as another target's SQL does.

    A macro may leave out the database, or the table altogether, and that tells nothing.
    """
    if relation in sql or not is_table_name(relation):
        return False
    table = re.findall(_PART, relation)[-1]
    names = re.findall(rf"(?:{_PART}\.)+{re.escape(table)}(?!\w)", sql)
    return bool(names) and not any(relation.endswith(f".{name}") for name in names)


def _source_files(node: DbtNode, project: DbtProject, folder: Path) -> list[Path]:
    """The project's files that go into a model's SQL: its own, its ephemeral ancestors', and any macros."""
    files = []
    pending = [node]
    while pending:
        model = pending.pop()
        if model.path and model.own:
            files.append(folder / model.path)
        pending += _ephemeral_parents(model, project)
    if node.macros:
        files += (folder / "macros").rglob("*.sql")
    return files


def _modified_at(file: Path) -> float:
    return file.stat().st_mtime
