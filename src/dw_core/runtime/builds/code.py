"""Record each new version of a dbt model, seed or macro, so that a diagnosis can run the last good SQL."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from dw_core.checks.builds import MOST_VERSIONS, Code
from dw_core.errors import DwError, logged_and_ignored
from dw_core.runtime.catalog import Catalog, dbt_of
from dw_core.runtime.project import Project
from dw_core.store.codec import batches
from dw_core.store.named_values import CODE_DIGESTS, CODE_VERSIONS, MANIFEST_RECORDED, next_record

if TYPE_CHECKING:
    from dw_core.dbt.outline import Outline
    from dw_core.lineage.dbt_project import DbtNode, DbtProject

RECORDING_SECONDS = 10.0
"""What is left by then is recorded by the next check."""


def record_code(project: Project, catalog: Catalog, tables: Sequence[str]) -> None:
    """Record what has changed in the manifest, first for `tables`. Only a new manifest costs anything."""
    outline = catalog.outline
    if outline is None or not project.config.diagnosis.max_queries:
        return
    name = outline.project_name or "dbt"
    with project.store.read() as connection:
        if MANIFEST_RECORDED.get(connection, name) == outline.code_digest:
            return
        digests = CODE_DIGESTS.get(connection, name) or {}

    needed_first: dict[str, str] = {}
    for table in tables:
        needed_first |= catalog.versions_of(table)
    with logged_and_ignored(DwError):  # dbt may be writing its next manifest.
        reader = _CodeReader(dbt_of(project), outline, project.now())
        deadline = time.monotonic() + RECORDING_SECONDS
        versions = {}
        for unique_id, digest in reader.changed([*(needed_first | outline.versions)], digests):
            versions[unique_id] = reader.code(unique_id)
            digests[unique_id] = digest
            if time.monotonic() > deadline:
                break
        _store(project, versions)
        with project.store.write() as connection:
            CODE_DIGESTS.put(connection, digests, name)
            if time.monotonic() <= deadline:
                MANIFEST_RECORDED.put(connection, outline.code_digest, name)


def _store(project: Project, versions: Mapping[str, Code]) -> None:
    for batch in batches(list(versions)):
        with project.store.write() as connection:
            record = next_record(connection)
            for unique_id in batch:
                code = versions[unique_id]
                known = CODE_VERSIONS.get(connection, unique_id) or []
                if not known or replace(known[-1], record=code.record, seen_at=code.seen_at) != code:
                    known.append(replace(code, record=record))
                    CODE_VERSIONS.put(connection, known[-MOST_VERSIONS:], unique_id)


class _CodeReader:
    """The versions that one manifest has."""

    def __init__(self, dbt: DbtProject, outline: Outline, now: datetime) -> None:
        from dw_core.dbt.render import project_variables, variables_digest

        self._dbt, self._outline, self._now = dbt, outline, now
        self._variables = variables_digest(dbt)
        self._variables_read_environment = "env_var" in repr(project_variables(dbt))

    def changed(self, unique_ids: Sequence[str], digests: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """Those that may differ from when `digests` were taken, each with its new digest."""
        for unique_id in unique_ids:
            node = self._dbt.by_unique_id.get(unique_id)
            if node is None and unique_id not in self._dbt.macros:
                continue
            parts = self._outline.versions_of([unique_id]), node and node.compiled_code, self._variables
            digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
            if digests.get(unique_id) != digest:
                yield unique_id, digest

    def code(self, unique_id: str) -> Code:
        from dw_core.dbt.model_sql import model_text

        node = self._dbt.by_unique_id.get(unique_id)
        if node is None:
            return Code(0, self._now, self._dbt.macros[unique_id].sql)
        sql = None if self._may_hold_secret(node) else model_text(node, self._dbt)
        variables = self._variables if self._dbt.mentions(node, "var") else ""
        return Code(0, self._now, node.raw_code, sql, node.checksum or "", variables)

    def _may_hold_secret(self, node: DbtNode) -> bool:
        """Whether a value from the environment, such as a salt, may have been compiled into its SQL."""
        from dw_core.dbt.render import parent_nodes

        if self._dbt.mentions(node, "env_var"):
            return True
        if self._variables_read_environment and self._dbt.mentions(node, "var"):
            return True
        inlined = [parent for parent in parent_nodes(node, self._dbt) if parent.materialized == "ephemeral"]
        return any(map(self._may_hold_secret, inlined))
