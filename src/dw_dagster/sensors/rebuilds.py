"""One approved rebuild: launch it once, follow it, and verify."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import dagster as dg

import dw_core
from dw_dagster import names, partitions
from dw_dagster.assets import Assets
from dw_dagster.checks import is_check_step
from dw_dagster.lineage import keys_by_table
from dw_dagster.links import Links
from dw_dagster.runs import RunLog, rebuild_tags, runs_expected, runs_of, tagged
from dw_dagster.sensors.requests import AssetJob, assets_of, checked_request

PATIENCE = timedelta(minutes=10)
"""How long another code location has to launch a job that ours lacks."""


@dataclass(frozen=True)
class Rebuilder:
    context: dg.SensorEvaluationContext
    project: dw_core.Project
    assets: Assets
    jobs: Mapping[str, AssetJob]
    links: Links

    def advance(self, rebuild: dw_core.Rebuild) -> list[dg.RunRequest]:
        """Everything comes from the store and from the runs' tags, so a tick that dies loses nothing."""
        runs = runs_of(self.context.instance, rebuild)
        if rebuild.target.name not in self.jobs:
            self._wait_for_another_location(rebuild, runs)
        elif rebuild.finished_at:
            dw_core.verify(self.project, rebuild.incident)
        elif any(run.status is dg.DagsterRunStatus.NOT_STARTED for run in runs):
            # The daemon died before launching. Asked again, it takes that run.
            return self._requests(rebuild)
        elif runs:
            self._follow(rebuild, runs)
        elif rebuild.launched:
            self._finish(rebuild, "its run was deleted")
        elif not rebuild.tables:
            self._finish(rebuild, None)
        else:
            try:
                return self._requests(rebuild)
            except dw_core.Unreachable:
                raise
            except dw_core.DwError as error:
                self._finish(rebuild, str(error))
        return []

    def _wait_for_another_location(self, rebuild: dw_core.Rebuild, runs: Sequence[dg.DagsterRun]) -> None:
        if runs or rebuild.launched or rebuild.finished_at:
            return
        known = ", ".join(sorted(self.jobs)) or "none"
        problem = (
            f"there is no asset job {rebuild.target.name} (known: {known}). Correct `dagster_job` in dw.yml."
        )
        if self.project.now() - rebuild.claimed_at <= PATIENCE:
            raise dw_core.DwError(f"Waiting for another code location, since in this one {problem}")
        self._finish(rebuild, problem)

    def _requests(self, rebuild: dw_core.Rebuild) -> list[dg.RunRequest]:
        job = self.jobs[rebuild.target.name].name
        keys = self._selection(rebuild, assets_of(self.context, job))
        wanted = self._partitions(rebuild, keys)
        # Dagster's own retry would be a second rebuild on one approval.
        tags = {**rebuild_tags(rebuild), names.RUNS: str(len(wanted)), "dagster/max_retries": "0"}
        stem = f"{rebuild.run_id} {tags[names.CLAIM]}"
        return [
            checked_request(
                self.context, job, keys, run_key=" ".join((stem, *each.values())), partition=each, tags=tags
            )
            for each in wanted
        ]

    def _selection(self, rebuild: dw_core.Rebuild, in_job: set[dg.AssetKey]) -> set[dg.AssetKey]:
        job, by_table = rebuild.target.name, keys_by_table(self.assets, self.project, rebuild.tables)
        for table in rebuild.tables:
            if dw_core.trace(self.project, table).node.selector in rebuild.full_refresh:
                if by_table.get(table) not in in_job:
                    raise dw_core.DwError(f"The plan fully refreshes {table}. Add it to the job {job}.")
                if not self.assets[by_table[table]].gated:
                    raise dw_core.DwError(
                        f"The plan fully refreshes {table}. Run its dbt through dw.dbt(...)."
                    )
        keys = set(by_table.values())
        between = self.assets.downstream(keys) & self.assets.upstream(keys)  # Assets that are no tables.
        return self.assets.with_siblings((keys | {k for k in between if not self.assets[k].table}) & in_job)

    def _partitions(self, rebuild: dw_core.Rebuild, keys: set[dg.AssetKey]) -> list[dict[str, str]]:
        definition = next(filter(None, (self.assets[key].partitions for key in sorted(keys))), None)
        if definition is None:
            return [{}]
        failed = tagged(self.context.instance, {names.FAILED + rebuild.incident: "true"})
        wanted = [tags for record in failed if (tags := partitions.partition_tags(record.dagster_run.tags))]
        if isinstance(definition, dg.TimeWindowPartitionsDefinition):
            if rebuild.windows:
                wanted = [partitions.tags_for(definition, window) for window in rebuild.windows]
            elif not wanted:
                wanted = [{partitions.KEY: key} for key in definition.get_partition_keys(rebuild.at)[-1:]]
        if not wanted:
            raise dw_core.DwError(
                f"The job {rebuild.target.name} is partitioned, and no run of a partition failed. "
                "Name a job without partitions as `dagster_job`."
            )
        distinct = sorted({tuple(tags.items()) for tags in wanted})
        # A full refresh builds the whole table, so once is enough.
        return [dict(each) for each in (distinct[-1:] if rebuild.full_refresh else distinct)]

    def _follow(self, rebuild: dw_core.Rebuild, runs: Sequence[dg.DagsterRun]) -> None:
        if not rebuild.launched:
            dw_core.rebuild_launched(self.project, rebuild, url=self.links.run(runs[0].run_id))
        if not all(run.is_finished for run in runs):
            return
        if len(runs) >= runs_expected(runs[0]):
            self._finish(rebuild, next(filter(None, map(self._shortfall, runs)), None), runs[0])
        elif self.project.now() - rebuild.claimed_at > PATIENCE:
            self._finish(rebuild, "the run of one of its partitions was deleted, or never started")

    def _shortfall(self, run: dg.DagsterRun) -> str | None:
        """A green run is no proof that anything was built. Failed checks are left to verification."""
        log = RunLog(self.context.instance, run.run_id)
        if run.status is not dg.DagsterRunStatus.SUCCESS:
            failed = log.failed_steps()
            if (
                run.status is dg.DagsterRunStatus.CANCELED
                or not failed
                or not all(map(is_check_step, failed))
            ):
                steps = f" in {', '.join(failed[:5])}" if failed else ""
                return f"the run {run.run_id[:8]} ended as {run.status.value}{steps}"
        missing = sorted(key.to_user_string() for key in (run.asset_selection or set()) - log.materialized())
        return f"the run {run.run_id[:8]} did not build {', '.join(missing[:10])}" if missing else None

    def _finish(
        self, rebuild: dw_core.Rebuild, problem: str | None, run: dg.DagsterRun | None = None
    ) -> None:
        detail = problem or (self._left_to_others(rebuild, run) if run else "there was nothing to rebuild")
        incident = dw_core.finish_rebuild(self.project, rebuild, succeeded=not problem, detail=detail)
        if incident.state is dw_core.State.VERIFYING:
            incident = dw_core.verify(self.project, incident.id)
        self.context.log.info(f"{incident.id}: {problem or 'rebuilt'}. {dw_core.standing(incident)}")

    def _left_to_others(self, rebuild: dw_core.Rebuild, run: dg.DagsterRun) -> str:
        by_table = keys_by_table(self.assets, self.project, rebuild.tables)
        others = [table for table in rebuild.tables if by_table.get(table) not in (run.asset_selection or ())]
        return f"the job does not build {', '.join(others)}" if others else ""
