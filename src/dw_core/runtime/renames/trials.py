"""What `dw doctor` says of tables that were renamed, or are gone."""

from __future__ import annotations

from collections.abc import Iterator

from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.runtime.renames.acts import is_listed
from dw_core.runtime.renames.changes import name_in_dbt
from dw_core.runtime.renames.succession import doubt_in_words, own_holds
from dw_core.store import audit, holds, tables
from dw_core.store.scope import UNKNOWN, scope_of
from dw_core.views.doctor import Trial
from dw_core.words import some


def rename_trials(project: Project) -> Iterator[Trial]:
    """A doubt is a problem while it holds a table, and so is an old name in dw.yml."""
    catalog = catalog_of(project)
    trials, new_names = [], {}
    with project.store.read() as connection:
        for event in audit.read(connection, kind="table_renamed"):
            if scope_of(connection).covers(event.data.get("warehouse", UNKNOWN)):
                new_names[event.data["was"]] = event.data["table"]
        if catalog.succession:
            succession = catalog.succession.again(connection)
            for old, new, old_unique_id, _ in succession.changes.renames:
                new_names[old.table] = new_names[name_in_dbt(old_unique_id)] = new.table
            for gone in succession.changes.gone.values():
                table = gone.model.table
                is_held = bool(own_holds(connection, table))
                if is_held or tables.number_of(connection, table):
                    trials.append(_gone(table, succession.doubts.get(table, []), is_held=is_held))
        for hold in holds.on(connection, None):
            if holds.is_left_behind(hold):
                trials.append(Trial(f"table {hold.table}", "note", f"It {hold.detail}"))
    yield from trials
    yield from _old_names_in_use(project, new_names)


def _gone(table: str, successors: list[str], *, is_held: bool) -> Trial:
    if not successors:
        advice = f"It is gone from dbt. If that is for good, run `dw retire {table} --as NAME --reason TEXT`."
        return Trial(f"table {table}", "note", advice)
    advice = doubt_in_words(table, successors[0])
    if others := successors[1:]:
        advice += f" It may also be {some(others)}."
    return Trial(f"table {table}", "problem" if is_held else "note", advice)


def _old_names_in_use(project: Project, new_names: dict[str, str]) -> Iterator[Trial]:
    graph = catalog_of(project).graph
    for old, new in new_names.items():
        for name in dict.fromkeys((old, old.rpartition(".")[2])):
            node = graph.nodes.get(name)
            if node is None or node.unique_id or not node.relation:
                continue
            if is_listed(project, name) or graph.children(name):
                advice = f"It is now {new}, and dw.yml has the old name in `tables` or `reads`. Change it."
                yield Trial(f"table {name}", "problem", advice)
