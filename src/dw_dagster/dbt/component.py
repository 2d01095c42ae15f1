"""dagster-dbt's component, with its models behind the gate."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import dagster as dg
from dagster_dbt import DbtCliInvocation, DbtCliResource, DbtProject, DbtProjectComponent

from dw_dagster import names
from dw_dagster.component import Slot


class DwDbtProjectComponent(DbtProjectComponent):
    """Use in place of `dagster_dbt.DbtProjectComponent`, with the same attributes, beside a `DwComponent`."""

    @cached_property
    def _slot(self) -> Slot:
        return Slot()

    def get_asset_spec(
        self, manifest: Mapping[str, Any], unique_id: str, project: DbtProject | None
    ) -> dg.AssetSpec:
        """Mark each asset as gated, with the slot that `DwComponent` fills."""
        spec = super().get_asset_spec(manifest, unique_id, project)
        return spec.merge_attributes(metadata={names.GATED: self._slot})

    def execute(self, context: dg.AssetExecutionContext, dbt: DbtCliResource) -> Iterator[Any]:
        """Run dbt through `DwResource.dbt`."""
        if self._slot.dw is None:
            raise dg.Failure(
                "DwDbtProjectComponent needs a dw_dagster.DwComponent in another folder under defs/.",
                allow_retries=False,
            )
        with dg.build_resources({names.RESOURCE: self._slot.dw}, instance=context.instance) as resources:
            dw = getattr(resources, names.RESOURCE)
            yield from dw.dbt(context, dbt, self.get_cli_args(context), stream=self._stream)

    def _stream(self, invocation: DbtCliInvocation) -> Iterable[Any]:
        """Stream an invocation's events, with the metadata that `include_metadata` asks for."""
        events = invocation.stream()
        if "column_metadata" in self.include_metadata:
            events = events.fetch_column_metadata()
        if "row_count" in self.include_metadata:
            events = events.fetch_row_counts()
        if "insights" in self.include_metadata:
            events = events.with_insights()
        return events
