"""Check some candidates, and publish them together unless anything holds one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from sqlalchemy.engine import Connection

from dw_core import progress
from dw_core.approvals.identity import SYSTEM
from dw_core.checks.publications import Build, Candidate, PendingPublication
from dw_core.checks.results import Outcome
from dw_core.config.tables import TableSettings
from dw_core.errors import DwError, Refused, StoreUnreachable, Unreachable, logged_and_ignored
from dw_core.incidents.drafting import impact_of
from dw_core.incidents.records import Event
from dw_core.runtime.catalog import catalog_of, policy_for, require_known_lineage
from dw_core.runtime.checking import check_one
from dw_core.runtime.examine import settings_of
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.candidates import record_of
from dw_core.runtime.publishing.commit import Changed, TableWrite, commit_all
from dw_core.runtime.publishing.pending import earlier_pending, end_pending, put_pending
from dw_core.runtime.publishing.verdicts import (
    holds_against,
    may_alter,
    needs_no_check,
    repaired_since,
    with_bad_inputs,
)
from dw_core.runtime.submit import time_and_window
from dw_core.runtime.unchecked import Asked
from dw_core.store import audit
from dw_core.store.holds import Hold
from dw_core.views.publication import Publication, PublicationStatus, state_of
from dw_core.views.report import Report
from dw_core.warehouse.measure.versions import Span, candidate_version
from dw_core.words import listed

MOST_TRIES = 3
RETRY_AFTER = timedelta(minutes=5)
"""How long `tick` leaves a publication to whoever is writing it, or has failed to."""


class _Held(Exception):
    def __init__(self, holds: tuple[Hold, ...]) -> None:
        self.holds = holds


class Publisher:
    """One publication of `builds`, which has parents first.

    `is_repeat` says that no time was given, so that this may be the repeat of a publication just made.
    """

    def __init__(
        self,
        project: Project,
        builds: Sequence[Build],
        declared: Mapping[str, Any] | None,
        run_id: str | None,
        *,
        is_repeat: bool = False,
    ) -> None:
        self._project, self._catalog, self._is_repeat = project, catalog_of(project), is_repeat
        first_at = min(build.at for build in builds)
        self._pending = PendingPublication(
            tuple(builds), project.now(), first_at, dict(declared or {}) or None, run_id
        )
        self._policy = policy_for(project, builds[0].table)
        self._reports: dict[str, Report] = {}

    def run(self) -> Publication:
        """A warehouse that fails gives the status `error`, and only a store that fails raises."""
        try:
            for _ in range(MOST_TRIES):
                if publication := self._try_once():
                    return publication
            raise Unreachable(
                f"A candidate of {listed(self._pending.tables)} changed after each of {MOST_TRIES} checks. "
                "Publish once its build is done. It must give the same rows each time it is read, and the "
                "same to `warehouse` as to `writer`."
            )
        except _Held as held:
            return self._keep_back(held.holds)
        except StoreUnreachable:
            raise
        except DwError as error:
            return self._fail(error)

    def _try_once(self) -> Publication | None:
        """None if a candidate has changed since its check."""
        require_known_lineage(self._catalog, self._pending.tables)
        with progress.step("Checking", len(self._pending.builds)) as checking:
            builds = checking.each(self._pending.builds, lambda build: build.table)
            candidates = [self._checked(build) for build in builds]
        if problem := self._why_unchecked(candidates):
            return self._fail(DwError(problem), is_told=self._has_check_error())
        with self._project.store.read() as connection:  # Whatever SQL this must read, it reads with no lock.
            self._require_not_held(connection)
            for build, candidate in zip(self._pending.builds, filter(None, candidates), strict=True):
                self._require_built_again(connection, build, candidate)
        with self._project.store.write() as connection:
            retry_at = self._project.now() + RETRY_AFTER
            problem = next((each.problem for each in earlier_pending(connection, self._pending.builds)), "")
            put_pending(
                connection, self._catalog.lineage, replace(self._pending, retry_at=retry_at, problem=problem)
            )
        writes = []
        for build, candidate in zip(self._pending.builds, filter(None, candidates), strict=True):
            with self._project.store.read() as connection:
                is_allowed = may_alter(connection, build.table, candidate)
            table = self._catalog.published.by_id[build.table]
            writes.append(TableWrite(table, candidate, self._span(build), is_allowed))
        try:
            with progress.step("Writing the rows"):
                commit_all(self._project, writes, confirm=self._require_not_held, conclude=self._conclude)
        except Changed:
            return None
        return self._outcome("published")

    def _checked(self, build: Build) -> Candidate | None:
        """The candidate as its check saw it. It is checked now, unless this very version has a verdict."""
        project, declared = self._project, self._pending.declared
        with project.store.read() as connection:
            record = record_of(connection, build.table)
            is_judged = needs_no_check(connection, record, build, declared, project.now(), self._is_repeat)
        known = record.candidate(build.window)
        if is_judged and known and known.version == self._version_now(build):
            return known
        asked = Asked([build.table], (), build.at, build.window, declared)
        if time_and_window(project, self._settings(build), build.at, build.window)[1] != build.window:
            asked = replace(asked, at=None)  # With no time of its own, a window is checked as it is given.
        report = self._reports[build.table] = check_one(project, build.table, asked)
        with project.store.read() as connection:
            found = record_of(connection, build.table).candidate(build.window)
        return None if report.outcome is Outcome.ERROR else found

    def _version_now(self, build: Build) -> str | None:
        """None if it cannot be read, which the check then puts on the record."""
        with logged_and_ignored(DwError), self._project.warehouse() as warehouse:
            relation = warehouse.describe(self._catalog.published.by_id[build.table].candidate)
            return candidate_version(self._span(build).scope(warehouse, relation)).digest
        return None

    def _span(self, build: Build) -> Span:
        return Span(build.window, self._settings(build).window, self._project.config.timezone)

    def _settings(self, build: Build) -> TableSettings:
        return settings_of(self._project, self._catalog.graph.nodes[build.table], self._pending.declared)

    def _has_check_error(self) -> bool:
        return any(report.outcome is Outcome.ERROR for report in self._reports.values())

    def _why_unchecked(self, candidates: Sequence[Candidate | None]) -> str:
        """Why some candidate has no verdict. A failure that holds is the greater news, and is raised."""
        problems = []
        for build, candidate in zip(self._pending.builds, candidates, strict=True):
            report = self._reports.get(build.table)
            errors = (
                [each.detail for each in report.results if each.outcome is Outcome.ERROR] if report else []
            )
            if errors:
                problems.append(f"A check of {build.table} could not run: {errors[0]}")
            elif candidate is None:
                missing = self._catalog.published.by_id[build.table].candidate_id
                problems.append(f"{build.table} has no candidate yet. Build {missing} first.")
        if problems and any(
            report.holding and report.outcome is Outcome.FAIL for report in self._reports.values()
        ):
            with self._project.store.read() as connection:
                self._require_not_held(connection)
        return " ".join(problems)

    def _require_not_held(self, connection: Connection) -> None:
        if holds := holds_against(self._project, self._catalog, connection, self._pending):
            raise _Held(holds)

    def _require_built_again(self, connection: Connection, build: Build, candidate: Candidate) -> None:
        """Mending an input does not mend what was made from it. A new request has no such past."""
        if repaired := repaired_since(connection, build, candidate):
            raise Refused(
                f"The candidate of {build.table} is as it was before its inputs were repaired in "
                f"{listed(repaired)}, so it may have their fault. Build it again. If it is right as it is, "
                f"run `dw publish {' '.join(self._pending.tables)}`."
            )

    def _conclude(self, connection: Connection) -> None:
        was_awaited = any(
            each.makes_readers_wait for each in earlier_pending(connection, self._pending.builds)
        )
        end_pending(connection, self._pending.builds)
        if was_awaited:
            text = f"The newest build of {listed(self._pending.tables)} is published, and its readers go on."
            self._audit(connection, "published_at_last", text)

    def _keep_back(self, holds: tuple[Hold, ...]) -> Publication:
        incidents = tuple(dict.fromkeys(hold.incident for hold in holds if hold.incident))
        with self._project.store.write() as connection:
            builds = [
                with_bad_inputs(self._catalog, connection, each, incidents) for each in self._pending.builds
            ]
            pending = replace(
                self._pending, builds=tuple(builds), incidents=incidents, makes_readers_wait=True
            )
            earlier = earlier_pending(connection, pending.builds)
            put_pending(connection, self._catalog.lineage, pending)
            if not any(each.makes_readers_wait and each.incidents == incidents for each in earlier):
                why = listed(incidents) or "a check that has yet to run"
                self._audit(connection, "kept_back", f"{listed(pending.tables)} was kept back, for {why}.")
        return self._outcome("kept_back" if incidents else "error", holds=holds)

    def _fail(self, error: DwError, *, is_told: bool = False) -> Publication:
        """Leave it for `tick` to try again. `is_told` says that an alert has gone out for the reason."""
        retry_at = self._project.now() + RETRY_AFTER
        pending = replace(self._pending, problem=str(error), retry_at=retry_at, makes_readers_wait=True)
        with self._project.store.write() as connection:
            is_news = all(
                each.problem != pending.problem for each in earlier_pending(connection, pending.builds)
            )
            put_pending(connection, self._catalog.lineage, pending)
            if is_news and not is_told:
                self._audit(
                    connection, "publish_failed", f"{listed(pending.tables)} could not be published. {error}"
                )
        return self._outcome("error", detail=str(error), retryable=isinstance(error, Unreachable))

    def _audit(self, connection: Connection, kind: str, text: str) -> None:
        owners = [*self._policy.approvers]
        for table in self._pending.tables:
            owners += [owner for node in impact_of(self._catalog.lineage, table) for owner in node.owners]
        data = {"tables": self._pending.tables, "domain": self._policy.domain, "owners": sorted(set(owners))}
        audit.append(connection, Event(kind, self._project.now(), SYSTEM, text, data=data))

    def _outcome(
        self,
        status: PublicationStatus,
        *,
        holds: tuple[Hold, ...] = (),
        detail: str = "",
        retryable: bool = False,
    ) -> Publication:
        with self._project.store.read() as connection:
            tables = tuple(
                state_of(build.table, record_of(connection, build.table), self._project.now(), build.window)
                for build in self._pending.builds
            )
        reports = tuple(self._reports.values())
        retryable = retryable or any(report.retryable for report in reports)
        return Publication(status, tables, reports, holds, detail, retryable)
