"""The assets that stand for published tables, each below the asset of its candidate."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

import dw_core
from dw_dagster import names
from dw_dagster.assets import Asset, Assets, Selection
from dw_dagster.publishing.step import publish_selected
from dw_dagster.resource import BoundDwResource


def build_dw_published_assets(
    defs: dg.Definitions,
    selection: Selection,
    *,
    key_prefix: str | Sequence[str] = "published",
    group_name: str | None = "published",
    pool: str | None = None,
    retry_policy: dg.RetryPolicy | None = None,
) -> dg.AssetsDefinition:
    """Build an asset for each selected candidate, in one step that checks them and publishes all or none.

    Args:
        defs: The definitions that have the candidates. Each needs `publish` in dw.yml.
        selection: The candidates, as for `build_dw_checks`.
        key_prefix: Put before a candidate's key, to make that of its published table.
        group_name: The group of the new assets.
        pool: The concurrency pool of the step.
        retry_policy: Applies when the warehouse does not answer, and never to bad data.

    Returns:
        A definition to list under `assets`. It has the candidates' partitions and backfill policy.

    Raises:
        DwError: The selection matches no table, its partitions differ, or `key_prefix` is empty.
    """
    prefix = key_prefix.split("/") if isinstance(key_prefix, str) else list(key_prefix)
    if not prefix or not all(prefix):
        raise dw_core.DwError(f'key_prefix is {key_prefix!r}. Give a name, such as "published".')
    candidates = Assets(defs).tables(selection, "published")
    _require_same_partitions(candidates)
    specs = [_spec_for(candidate, prefix, group_name) for candidate in candidates]
    description = "The checks of the candidate. Unless they pass, it is not published."
    policies = [each.definition.backfill_policy for each in candidates if each.definition]

    @dg.multi_asset(
        name=re.sub(r"\W", "_", specs[0].key.to_python_identifier(), flags=re.ASCII),
        specs=specs,
        check_specs=[
            dg.AssetCheckSpec(names.TABLE_CHECK, asset=spec.key, description=description) for spec in specs
        ],
        backfill_policy=policies[0] if policies else None,
        pool=pool,
        retry_policy=retry_policy,
    )
    def publish(context: dg.AssetExecutionContext, dw: BoundDwResource) -> Iterator[Any]:
        """Checks the candidates, and publishes all of them or none."""
        with dw.guard(context) as guard:
            yield from publish_selected(guard)

    return publish


def _spec_for(candidate: Asset, prefix: Sequence[str], group_name: str | None) -> dg.AssetSpec:
    return dg.AssetSpec(
        candidate.key.with_prefix(prefix),
        deps=[candidate.key],
        description=f"What readers see of {candidate.label}: its last build that dw-gate has let through.",
        metadata={names.CANDIDATE: dg.MetadataValue.asset(candidate.key)},
        group_name=group_name,
        partitions_def=candidate.partitions,
        skippable=True,
    )


def _require_same_partitions(candidates: Sequence[Asset]) -> None:
    for other in candidates[1:]:
        if other.partitions != candidates[0].partitions:
            raise dw_core.DwError(
                f"{candidates[0].label} and {other.label} have different partitions, so one run cannot "
                "publish both. Call build_dw_published_assets once for each."
            )
