"""Remember a build whose checks passed, with the code and the sources that went into it."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy.engine import Connection

from dw_core.checks.builds import GoodBuild
from dw_core.checks.logical_times import supersedes
from dw_core.checks.results import OWN_CHECKS, Outcome, Run
from dw_core.runtime.builds.code import record_code
from dw_core.runtime.builds.sources import record_sources
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.store.named_values import GOOD_BUILD, PASSED_TESTS, RECORD_NUMBER, NamedValue

_NO_PROOF = (Outcome.FAIL, Outcome.ERROR, Outcome.SKIPPED)


def remember_good_builds(project: Project, runs: Sequence[Run]) -> None:
    """Store what is behind each run, unless it failed or a better one is stored."""
    passed = [run for run in runs if run.outcome not in _NO_PROOF]
    if not passed:
        return
    catalog = catalog_of(project)
    passed = [run for run in passed if catalog.graph.parents(run.table) or catalog.versions_of(run.table)]
    with project.store.read() as connection:
        newest = [(run, kind) for run in passed for kind in _kinds_to_replace(connection, run)]
    if not newest:
        return

    good_runs = [run for run, _ in newest]
    record_code(project, catalog, [run.table for run in good_runs])
    record_sources(project, catalog, good_runs)
    with project.store.write() as connection:
        record = RECORD_NUMBER.get(connection) or 0
        for run, kind in newest:
            build = GoodBuild(run.at, run.checked_at, catalog.versions_of(run.table), run.source, record)
            kind.put(connection, build, run.table)


def _kinds_to_replace(connection: Connection, run: Run) -> list[NamedValue[GoodBuild]]:
    """A later build stays. So does one of our checks over dbt's tests, which may pass what ours then fail."""
    kinds = []
    for kind in [GOOD_BUILD] if run.source == OWN_CHECKS else [GOOD_BUILD, PASSED_TESTS]:
        stored = kind.get(connection, run.table)
        is_outranked = stored is not None and stored.source == OWN_CHECKS and run.source != OWN_CHECKS
        if stored is None or (supersedes(run.at, stored.at, run.checked_at) and not is_outranked):
            kinds.append(kind)
    return kinds
