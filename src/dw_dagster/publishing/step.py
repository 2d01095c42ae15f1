"""What the step of a published asset does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import dagster as dg

import dw_core
from dw_dagster import evidence, names
from dw_dagster.assets import Asset
from dw_dagster.gates import only_await_publication
from dw_dagster.guard import Guard
from dw_dagster.lineage import keys_by_table
from dw_dagster.publishing.results import evaluation_of, metadata_of, states_by_key


def publish_selected(guard: Guard) -> Iterator[dg.MaterializeResult[Any] | dg.AssetCheckResult]:
    """Publish the step's tables. Yield their checks' results, and materializations only if they went out."""
    keys = sorted(guard.context.selected_asset_keys)
    candidates = [guard.assets[guard.assets[key].candidate or key] for key in keys]
    at, window = guard.time_and_window(keys[0])
    publication = dw_core.publish(
        guard.project,
        *(candidate.name for candidate in candidates),
        at=at or _time_of_checks(guard, candidates),
        window=window,
        declared=_settings_of_checks(guard, candidates),
        run_id=_rebuild_that_needs(guard, keys),
    )
    for report in publication.reports:
        guard.note(report)
    guard.context.log.info(publication.summary)
    states = states_by_key(guard, publication, keys)
    evaluations = [evaluation_of(guard, key, state, publication) for key, state in states.items()]
    if publication.status == "published":
        for key, state in states.items():
            yield dg.MaterializeResult(asset_key=key, metadata=metadata_of(state))
        yield from map(evidence.as_result, evaluations)
        return

    held = guard.held(keys)
    guard.leave_out(held, also=keys)
    if publication.retryable and not guard.rebuild:
        for evaluation in evaluations:
            guard.show(evaluation)
        raise dg.Failure(publication.summary)
    yield from map(evidence.as_result, evaluations)
    if guard.rebuild and only_await_publication(held.values()):
        guard.context.log.info(f"The job {names.PUBLISH_JOB} publishes this if the rebuild is verified.")
        return
    why = guard.explain(held.values()) if publication.holds else ""
    raise dg.Failure(f"{publication.summary}\n{why}".rstrip(), allow_retries=False)


def _time_of_checks(guard: Guard, candidates: Sequence[Asset]) -> datetime | None:
    """Return the logical time at which this run first checked a candidate, so that its verdict counts."""
    checked = guard.log.evaluations(names.TABLE_CHECK)
    times = []
    for candidate in candidates:
        if candidate.key in checked and (at := checked[candidate.key].metadata.get("logical time")):
            times.append(datetime.fromisoformat(str(at.value)))
    return min(times, default=None)


def _settings_of_checks(guard: Guard, candidates: Sequence[Asset]) -> dict[str, Any] | None:
    """Return what `build_dw_checks` lays over the candidates' entries. A publication takes one for all."""
    first, *others = (guard.assets.settings_of(candidate.key) for candidate in candidates)
    if any(other != first for other in others):
        raise dw_core.DwError(
            f"{', '.join(candidate.label for candidate in candidates)} are published together, but "
            "build_dw_checks gives them different `settings`. Move those to `tables` in dw.yml."
        )
    return first


def _rebuild_that_needs(guard: Guard, keys: Sequence[dg.AssetKey]) -> str | None:
    """Return the id of this run's rebuild, if that cannot be verified until these are published."""
    rebuild = guard.rebuild
    if rebuild is None:
        return None
    below = guard.assets.downstream(keys) & guard.log.planned_assets
    failed = dw_core.get_incident(guard.project, rebuild.incident).tables
    has_failed = not below.isdisjoint(keys_by_table(guard.assets, guard.project, failed).values())
    is_refreshed = rebuild.full_refresh and any(guard.assets[key].from_dbt for key in below)
    return rebuild.run_id if has_failed or is_refreshed else None
