"""`build_dw_definitions` for projects that are made of `defs.yaml` files."""

from collections.abc import Iterator
from pathlib import Path

import dagster as dg
from pydantic import Field

import dw_core
from dw_dagster import names
from dw_dagster.definitions import additions, asset_jobs
from dw_dagster.resource import DwResource
from dw_dagster.sensors.requests import AssetJob


class DwComponent(dg.Component, dg.Model, dg.Resolvable):
    """Adds dw-gate's resource, checks, jobs and sensors to all else in the defs folder."""

    config: str | None = Field(None, description="The path of dw.yml, from this folder.")
    store: str | None = Field(None, description="A URL, in place of `store` in dw.yml.")
    warehouse: str | None = Field(None, description="A URL, in place of `warehouse` in dw.yml.")
    warehouse_resource: str | None = Field(
        None, description="The key of a resource that connects to the warehouse."
    )
    ui_url: str = Field("", description="Where the UI is served, if not at the root of its host.")
    checks: list[str] | str | None = Field(
        None, description="The assets to check: their keys, or a selection."
    )
    sensor_interval_seconds: int = 30

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        others = dg.Definitions.merge(
            dg.Definitions(), dg.Definitions(), *map(context.build_defs, _other_entries(context))
        )
        resources = others.resources or {}
        if self.warehouse_resource and self.warehouse_resource not in resources:
            raise dw_core.DwError(
                f'There is no resource "{self.warehouse_resource}" in the defs folder. '
                f"Its resources: {', '.join(resources) or 'none'}."
            )
        dw = DwResource(
            config=self.config and str((context.path / self.config).resolve()),
            store=self.store,
            warehouse=self.warehouse,
            warehouse_resource=resources.get(self.warehouse_resource or ""),
            ui_url=self.ui_url,
        )
        twins = {name: _twin(job) for name, job in asset_jobs(others).items()}
        added = additions(others, dw, self.checks, twins, self.sensor_interval_seconds)
        bound = (added.resources or {})[names.RESOURCE]
        for asset in bound.assets:
            metadata = asset.definition.metadata_by_key[asset.key] if asset.definition else {}
            if isinstance(slot := metadata.get(names.GATED), Slot):
                slot.dw = bound
        return dg.Definitions.merge(added, dg.Definitions(jobs=list(twins.values())))


class Slot:
    """Where a component whose op cannot ask for a resource finds it."""

    dw: DwResource | None = None


def _twin(job: AssetJob) -> AssetJob:
    """Dagster copies the jobs that a component's sensors name, and then refuses the copy as a duplicate."""
    return dg.define_asset_job(
        f"{job.name}_by_dw",
        job.selection,
        config=job.config,
        description=f"{job.name}, as dw-gate launches it to rebuild or to catch up.",
        tags=job.tags,
        run_tags=job.run_tags,
        executor_def=job.executor_def,
        hooks=job.hooks,
        op_retry_policy=job.op_retry_policy,
    )


def _other_entries(context: dg.ComponentLoadContext) -> Iterator[Path]:
    """What Dagster itself would load, apart from the folders that lead to this component."""
    own, root = context.path.resolve(), context.defs_module_path.resolve()
    for folder in (own, *own.parents):
        if folder == root:
            return
        for entry in sorted(folder.parent.iterdir()):
            holds_code = entry.is_dir() and any(
                f.suffix in (".py", ".yaml", ".yml") for f in entry.rglob("*")
            )
            if entry != folder and entry.name != "__init__.py" and (entry.suffix == ".py" or holds_code):
                yield entry
