"""Which models have been edited since the last good build, and how."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from dw_core.checks.builds import Code
from dw_core.dbt.render import variables_digest
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.replays import Replays
from dw_core.incidents.diagnosis import Edit, EditedCode
from dw_core.lineage.dbt_project import DbtNode

MOST_LINES = 20
_LONGEST_LINE = 200
_TIME_OR_RUN = re.compile(r"\d{4}-?\d\d-?\d\d[\dT :.+Z-]*|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class EditedModel:
    """A model whose template, macros or variables have changed."""

    table: str
    edit: Edit
    before: exp.Query | None
    """Its last good SQL. None if that or today's is not known."""
    is_cosmetic: bool = False
    """Whether a full build runs the same query as before."""


class EditFinder:
    """Compares today's models with their recorded versions."""

    def __init__(self, probe: Probe, replays: Replays, history: BuildHistory) -> None:
        self._probe, self._replays, self._history = probe, replays, history
        self._found: dict[str, EditedModel | None] = {}

    def edited(self, tables: Sequence[str]) -> list[EditedModel]:
        """Those of `tables` that are edited models or snapshots."""
        for table in tables:
            if table not in self._found:
                self._found[table] = self._compare(table)
        return [edited for table in tables if (edited := self._found[table])]

    def seed_edit(self, table: str) -> Edit | None:
        """The edit to a seed's file, if it has one."""
        node, good = self._probe.dbt.nodes.get(table), self._history.good
        if node is None or node.resource_type != "seed" or good is None:
            return None
        before = self._last(node.unique_id)
        is_edited = table in self._history.edited or (before and before.checksum != (node.checksum or ""))
        if not is_edited:
            return None
        return Edit(
            (EditedCode(node.unique_id, _path(node), checksum_before=before.checksum if before else ""),)
        )

    def _compare(self, table: str) -> EditedModel | None:
        node = self._probe.dbt.nodes.get(table)
        if node is None or node.resource_type not in ("model", "snapshot"):
            return None
        before = self._last(node.unique_id)
        if before is None:
            if table not in self._history.edited:
                return None
            return EditedModel(
                table, Edit((EditedCode(node.unique_id, _path(node), after=node.raw_code),)), None
            )

        code = self._edited_code(node, before)
        has_other_variables = before.variables not in ("", self._variables)
        is_edited = bool(code) or table in self._history.edited
        if not is_edited and not before.variables:
            return None
        today = self._replays.text(table)
        if not is_edited and not _differ_by_variable(before.sql, today, has_other_variables):
            return None

        old, new = self._replays.parse(table, before.sql), self._replays.parse(table, today)
        texts = [(each.before, each.after) for each in code] or [(before.sql or "", today or "")]
        edit = Edit(code, changed_lines(texts) if code or before.sql else ())
        if old is None or new is None:
            return EditedModel(table, edit, None)
        is_cosmetic = self._replays.in_normal_form(old) == self._replays.in_normal_form(new)
        return EditedModel(table, edit, old, is_cosmetic) if is_edited or not is_cosmetic else None

    def _edited_code(self, node: DbtNode, before: Code) -> tuple[EditedCode, ...]:
        """The model's own file and its macros, as far as they differ."""
        code = []
        if before.text != node.raw_code:
            code.append(EditedCode(node.unique_id, _path(node), before.text, node.raw_code, before.checksum))
        for unique_id, macro in self._probe.dbt.macros_used_by(node).items():
            recorded = self._last(unique_id)
            if recorded and recorded.text != macro.sql:
                path = macro.path if macro.package == self._probe.dbt.name else None
                code.append(EditedCode(unique_id, path, recorded.text, macro.sql))
        return tuple(code)

    def _last(self, unique_id: str) -> Code | None:
        versions = self._history.code(unique_id)
        return versions[-1] if versions else None

    @cached_property
    def _variables(self) -> str:
        return variables_digest(self._probe.dbt)


def changed_lines(texts: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    """The lines that differ in each pair of an old and a new text, other than in their indentation."""
    lines = []
    for before, after in texts:
        old, new = ([line.strip() for line in text.splitlines() if line.strip()] for text in (before, after))
        for verb, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(
            None, old, new
        ).get_opcodes():
            if verb != "equal":
                lines += [f"- {line[:_LONGEST_LINE]}" for line in old[old_start:old_end]]
                lines += [f"+ {line[:_LONGEST_LINE]}" for line in new[new_start:new_end]]
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"and {len(lines) - MOST_LINES} more"]
    return tuple(lines)


def _differ_by_variable(before: str | None, today: str | None, has_other_variables: bool) -> bool:
    """A run's own date or id is often passed as a variable, and is no edit."""
    if before is None or today is None:
        return has_other_variables
    if has_other_variables:
        return before != today
    return _TIME_OR_RUN.sub("", before) != _TIME_OR_RUN.sub("", today)


def _path(node: DbtNode) -> str | None:
    return node.path if node.own else None
