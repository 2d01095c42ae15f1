"""Finding a model's SQL: in the manifest, in dbt's `compiled` folder, or by rendering its template."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from sqlglot import exp

from dw_core.dbt.render import CannotRender, cte_name, render
from dw_core.errors import QueryError
from dw_core.lineage.dbt_project import DbtNode, DbtProject
from dw_core.sql.query_node import Untraceable


def model_query(node: DbtNode, project: DbtProject, parse: Callable[[str], exp.Query]) -> exp.Query | None:
    """None for a source or a seed. `parse` raises QueryError for what is not one query that only reads."""
    if node.resource_type not in ("model", "snapshot"):
        return None
    if node.language != "sql":
        raise Untraceable(f"{node.name} is written in {node.language.title()}, so it is not followed.")
    try:
        compiled = node.compiled_code or _compiled_file(node, project)
        if compiled and not _may_be_partial(node, compiled):
            return parse(compiled)
        try:
            query = parse(render(node, project))
        except (CannotRender, QueryError):
            if not compiled:
                raise
            return parse(compiled)
        inlined = [
            exp.CTE(
                this=model_query(parent, project, parse),
                alias=exp.TableAlias(this=exp.to_identifier(cte_name(parent))),
            )
            for parent in map(project.by_unique_id.get, node.parents)
            if parent and not parent.relation
        ]
    except CannotRender:
        raise Untraceable(
            f"The manifest has no SQL for {node.name}. Run `dbt compile`, or use the manifest of a build."
        ) from None
    except QueryError:
        raise Untraceable(f"The SQL of {node.name} could not be read as one query.") from None
    if inlined:
        recursive = (clause := query.args.get("with_")) and clause.args.get("recursive")
        query.set("with_", exp.With(expressions=[*inlined, *query.ctes], recursive=recursive))
    return query


def _may_be_partial(node: DbtNode, compiled: str) -> bool:
    """An incremental run's SQL may read only the last days. A filter on `this` is known for what it is."""
    if node.materialized != "incremental" or (node.relation and node.relation in compiled):
        return False
    return "is_incremental" in node.raw_code or node.incremental_strategy == "microbatch"


def _compiled_file(node: DbtNode, project: DbtProject) -> str | None:
    """The newest that is no older than any file that goes into it. Dagster gives each run its own folder."""
    if not (project.target and project.folder and node.path and node.own):
        return None
    with suppress(OSError, ValueError):
        tail = f"compiled/{node.package}/{node.path}"
        folders = [project.target, *project.target.iterdir()]
        newest = max((file for f in folders if (file := f / tail).is_file()), key=lambda f: f.stat().st_mtime)
        parts = [node]
        for part in parts:
            parts += [p for p in map(project.by_unique_id.get, part.parents) if p and not p.relation]
        written = [project.folder / part.path for part in parts if part.path and part.own]
        written += (project.folder / "macros").rglob("*.sql") if node.macros else ()
        if all(file.stat().st_mtime <= newest.stat().st_mtime for file in written):
            return newest.read_text(encoding="utf-8")
    return None
