"""The sensor that carries out approved plans, and does the work that only time brings."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import dagster as dg
from pydantic import ValidationError

import dw_core
from dw_dagster.links import Links
from dw_dagster.resource import BoundDwResource
from dw_dagster.sensors.display import Display, Event, Shown
from dw_dagster.sensors.rebuilds import Rebuilder
from dw_dagster.sensors.requests import AssetJob


def build_repair_sensor(jobs: Mapping[str, AssetJob], interval: int) -> dg.SensorDefinition:
    @dg.sensor(
        jobs=[*jobs.values()] or None,
        minimum_interval_seconds=interval,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def dw_repairs(context: dg.SensorEvaluationContext, dw: BoundDwResource) -> dg.SensorResult:
        """Launches and verifies approved rebuilds, shows holds and receipts, and sends alerts."""
        origin = context.code_location_origin
        links = Links(dw.ui_url, origin.location_name if origin else None)
        requests: list[dg.RunRequest] = []
        events: list[Event] = []
        troubles: list[str] = []
        shown = _cursor(context)
        with dw.project() as project:
            rebuilder = Rebuilder(context, project, dw.assets, jobs, links)
            for rebuild in dw_core.claim_rebuilds(project, "dagster"):
                with _alone(context, troubles, rebuild.incident):
                    requests += rebuilder.advance(rebuild)
            with _alone(context, troubles, "Reminders and alerts"):
                dw_core.tick(project)
            with _alone(context, troubles, "Showing incidents"):
                events, shown = Display(context.instance, project, dw.assets, links).changes(shown)
        idle = (
            " ".join(troubles)
            or f"Nothing to launch. Open incidents: {', '.join(shown.incidents) or 'none'}."
        )
        return dg.SensorResult(
            requests, None if requests else idle, shown.model_dump_json(), asset_events=[*events]
        )

    return dw_repairs


@contextmanager
def _alone(context: dg.SensorEvaluationContext, troubles: list[str], what: str) -> Iterator[None]:
    """One part's trouble must not starve the others. The next tick tries it again."""
    try:
        yield
    except Exception as error:
        troubles.append(f"{what}: {error}")
        context.log.error(troubles[-1], exc_info=not isinstance(error, dw_core.DwError))


def _cursor(context: dg.SensorEvaluationContext) -> Shown:
    try:
        return Shown.model_validate_json(context.cursor or "{}")
    except ValidationError:  # The UI lets people edit it.
        return Shown()
