"""The branch's own build: its tables beside production's, and under production's checks."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from dw_core import progress
from dw_core.checks.inputs import LearnedShape
from dw_core.checks.results import Outcome, Run
from dw_core.checks.windows import window_to_check
from dw_core.checks.wording import describe
from dw_core.errors import AmbiguousName, QueryError, UnknownName, log_handled
from dw_core.lineage.graph import Node
from dw_core.lineage.published import NONE_PUBLISHED
from dw_core.names import fold
from dw_core.parity import Difference, Options, Side, compare
from dw_core.parity.keys import find_key
from dw_core.parity.view import column_lines, difference_json, row_lines
from dw_core.review.findings import BuiltTable
from dw_core.review.models import Models
from dw_core.review.settings import has_store
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.examine import examine, settings_of
from dw_core.runtime.excuses import excuse
from dw_core.runtime.project import Project
from dw_core.store import tables
from dw_core.warehouse.relation import Relation


class Builds:
    """Reads the warehouse and the store, and writes to neither."""

    def __init__(self, production: Project, base: Models, head: Models) -> None:
        self._project, self._base, self._head = production, base, head
        self._before: dict[str, Relation] = {}
        self._after: dict[str, Relation] = {}
        self._nodes: dict[str | None, Node] = {}
        self._published: dict[str | None, str] = {}
        if has_store(production):
            catalog = catalog_of(production)
            self._nodes = {node.unique_id: node for node in catalog.graph.nodes.values()}
            for table_id, table in catalog.published.by_id.items():
                self._published[catalog.graph.nodes[table_id].unique_id] = table.relation

    def find(self, uids: Collection[str]) -> None:
        """Look these tables up on both sides, and tell each side their columns and types."""
        with self._project.warehouse() as warehouse, progress.step("Looking up", len(uids)) as looking:
            for uid in looking.each(uids):
                for models, found in ((self._base, self._before), (self._head, self._after)):
                    name = self._relation_name(models, uid)
                    try:
                        if name and uid not in found:
                            found[uid] = warehouse.describe(name)
                    except UnknownName:
                        log_handled()
                if uid in self._before and uid in self._after:
                    self._base.built[uid] = {each.name: each.type for each in self._before[uid].columns}
                    self._head.built[uid] = {each.name: each.type for each in self._after[uid].columns}

    def _relation_name(self, models: Models, uid: str) -> str | None:
        node, old = models.side.tables.get(uid), self._base.side.tables.get(uid)
        if node is None or node.relation is None or node.source_name:
            return None
        if models is self._base:
            return self._published.get(uid, node.relation)
        is_production = old is not None and old.relation and fold(old.relation) == fold(node.relation)
        return None if is_production else node.relation

    def judge(self, uids: Collection[str], changed: Collection[str]) -> list[BuiltTable]:
        """One for each of these that both sides have. A `changed` one that was not built is an error."""
        results = []
        with progress.step("Comparing", len(uids)) as comparing:
            for uid in comparing.each(uids):
                old, new = self._base.side.tables.get(uid), self._head.side.tables.get(uid)
                if not (old and new and old.relation and new.relation) or new.source_name:
                    continue
                if uid in self._after and uid in self._before:
                    results.append(self._judge(uid))
                elif uid in self._after:
                    results.append(
                        BuiltTable(
                            uid, error=f"Production has no {old.relation}. Give its manifest as --base."
                        )
                    )
                elif uid in changed:
                    error = (
                        "It is not built in a schema of the branch's own. Run `dbt build` with such a target."
                    )
                    results.append(BuiltTable(uid, error=error))
                else:
                    results.append(BuiltTable(uid, "Not built on the branch."))
        return results

    def _judge(self, uid: str) -> BuiltTable:
        try:
            difference = self._difference(uid)
            built = BuiltTable(uid, _in_words(difference), difference_json(difference))
        except (QueryError, UnknownName, AmbiguousName) as error:
            return BuiltTable(uid, error=str(error))
        node = self._nodes.get(uid)
        if node is None or not self._is_checked(node):
            return built
        run = self._run(node, self._after)
        failed = {result.key: result for result in run.having(Outcome.FAIL)}
        errors = {result.key: result for result in run.having(Outcome.ERROR)}
        already = set()
        if failed or errors:
            now = self._run(node, self._before)
            already = {result.key for result in now.having(Outcome.FAIL)}
        failures = [describe(result) for key, result in failed.items() if key not in already]
        if learning := len(run.having(Outcome.LEARNING)):
            caveat = f"Checks with no baseline yet, which judged nothing: {learning}."
            built = replace(built, difference=f"{built.difference} {caveat}")
        return replace(
            built,
            judged=True,
            failures=tuple(failures),
            failing_checks=frozenset(failed),
            passing_checks=frozenset(result.key for result in run.having(Outcome.PASS)),
            error="; ".join(map(describe, errors.values())) or None,
        )

    def _difference(self, uid: str) -> Difference:
        keys = [rule.columns for rule in self._head.side.entries.keys(uid) if rule.is_strict]
        if node := self._nodes.get(uid):
            keys.insert(0, settings_of(self._project, node).key or ())
        with self._project.warehouse() as warehouse:
            before, after = Side(warehouse, self._before[uid]), Side(warehouse, self._after[uid])
            return compare(before, after, Options(key=find_key(before, after, keys)))

    def _is_checked(self, node: Node) -> bool:
        with self._project.store.read() as connection:
            has_history = tables.learned_shape(connection, node.id) != LearnedShape()
        return has_history or node.id in catalog_of(self._project).settings

    def _run(self, node: Node, relations: dict[str, Relation]) -> Run:
        """Production's checks on other relations, which also stand in where a check names a table."""
        project, now = self._project, self._project.now()
        catalog = catalog_of(project)
        graph = catalog.graph.with_ids(str)
        for each in catalog.graph.nodes.values():
            if each.unique_id in relations:
                graph.nodes[each.id] = replace(each, relation=str(relations[str(each.unique_id)]))
        project.pinned_catalog = replace(catalog, graph=graph, published=NONE_PUBLISHED)
        try:
            window = window_to_check(settings_of(project, node), None, now, project.config.timezone)
            return excuse(project, examine(project, graph.nodes[node.id], now, window, None).run).run
        finally:
            project.pinned_catalog = None


def _in_words(difference: Difference) -> str:
    if difference.is_same:
        return f"The same {difference.left_rows:,} rows as in production."
    sides = "production", "the branch"
    rows = f"Rows: {'; '.join(row_lines(difference, *sides))}."
    columns = "; ".join(column_lines(difference, *sides))
    return " ".join(filter(None, [rows, columns and f"Columns: {columns}.", *difference.doubts]))
