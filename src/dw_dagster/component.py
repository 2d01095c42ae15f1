"""`build_dw_definitions` for projects that are made of `defs.yaml` files."""

from collections.abc import Iterator
from pathlib import Path

import dagster as dg
from pydantic import Field

import dw_core
from dw_dagster import names
from dw_dagster.definitions import additions, asset_jobs
from dw_dagster.publishing.assets import build_dw_published_assets
from dw_dagster.resource import BoundDwResource, DwResource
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
    writer: str | None = Field(None, description="A URL, in place of `writer` in dw.yml.")
    writer_resource: str | None = Field(
        None, description="The key of a resource that connects as the writer."
    )
    publish: list[list[str] | str] | None = Field(
        None, description="Selections of candidates. The tables of each are published together."
    )

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        """Load the rest of the defs folder, and return only what dw-gate adds to it."""
        others = dg.Definitions.merge(
            dg.Definitions(), dg.Definitions(), *map(context.build_defs, _other_entries(context))
        )
        resources = others.resources or {}
        for key in (self.warehouse_resource, self.writer_resource):
            if key and key not in resources:
                raise dw_core.DwError(
                    f'There is no resource "{key}" in the defs folder. '
                    f"Its resources: {', '.join(resources) or 'none'}."
                )
        dw = DwResource(
            config=self.config and str((context.path / self.config).resolve()),
            store=self.store,
            warehouse=self.warehouse,
            warehouse_resource=resources.get(self.warehouse_resource or ""),
            ui_url=self.ui_url,
            writer=self.writer,
            writer_resource=resources.get(self.writer_resource or ""),
        )
        published = dg.Definitions([build_dw_published_assets(others, each) for each in self.publish or ()])
        others = dg.Definitions.merge(others, published)
        jobs = {name: _renamed_job(job) for name, job in asset_jobs(others).items()}
        added = additions(others, dw, self.checks, jobs, self.sensor_interval_seconds)
        _fill_slots((added.resources or {})[names.RESOURCE])
        return dg.Definitions.merge(added, published, dg.Definitions(jobs=list(jobs.values())))


class Slot:
    """Where a component whose op cannot ask for a resource finds it."""

    dw: DwResource | None = None


def _fill_slots(dw: BoundDwResource) -> None:
    """Hand the resource to each component that left a slot in its assets' metadata."""
    for asset in dw.assets:
        if not asset.definition:
            continue
        slot = asset.definition.metadata_by_key[asset.key].get(names.GATED)
        if isinstance(slot, Slot):
            slot.dw = dw


def _renamed_job(job: AssetJob) -> AssetJob:
    """Define the same job under another name, for the sensors to launch.

    Dagster copies the jobs that a component's sensors name, and then refuses the copy as a duplicate.
    """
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
    """Yield what Dagster itself would load, apart from the folders that lead to this component."""
    own, root = context.path.resolve(), context.defs_module_path.resolve()
    for folder in (own, *own.parents):
        if folder == root:
            return
        for entry in sorted(folder.parent.iterdir()):
            if entry != folder and _may_define_something(entry):
                yield entry


def _may_define_something(entry: Path) -> bool:
    if entry.suffix == ".py":
        return entry.name != "__init__.py"
    return entry.is_dir() and any(file.suffix in (".py", ".yaml", ".yml") for file in entry.rglob("*"))
