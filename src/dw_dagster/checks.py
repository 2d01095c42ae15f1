"""An asset check for each table, in a step of its own, so that one table's failure stops only its readers."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

import dw_core
from dw_dagster import evidence, names
from dw_dagster.assets import Assets, Selection
from dw_dagster.resource import BoundDwResource


def build_dw_checks(
    defs: dg.Definitions,
    selection: Selection,
    *,
    settings: Mapping[str, Any] | None = None,
    pool: str | None = None,
    retry_policy: dg.RetryPolicy | None = None,
) -> list[dg.AssetChecksDefinition]:
    """Build a check named `dw_checks` on each selected asset: a dbt model or source, or a Python asset.

    Args:
        defs: The definitions that have the assets, and those that read them.
        selection: A list of asset keys, table names, dbt selectors or patterns; an `AssetSelection`; or a
            string, which is read in Dagster's syntax and, if that selects nothing, as one item of a list.
        settings: The keys of a `tables` entry in dw.yml, laid over each table's entry.
        pool: The concurrency pool of the checks' steps.
        retry_policy: Applies when the warehouse does not answer, and never to bad data.

    Returns:
        One definition for each asset, to list under `asset_checks`.

    Raises:
        DwError: The selection matches nothing, or an asset whose table cannot be told.
    """
    assets = Assets(defs)
    tables = assets.tables(selection, "checked")
    return [_build_check(assets, table.key, settings, pool, retry_policy) for table in tables]


def is_check_step(step: str) -> bool:
    return step.endswith(f"_{names.TABLE_CHECK}")


def _build_check(
    assets: Assets,
    key: dg.AssetKey,
    settings: Mapping[str, Any] | None,
    pool: str | None,
    retry_policy: dg.RetryPolicy | None,
) -> dg.AssetChecksDefinition:
    """Build the step that checks one asset's table."""
    blocking = _should_block(assets, key)
    spec = dg.AssetCheckSpec(
        names.TABLE_CHECK,
        asset=key,
        blocking=blocking,
        description="Row count, null rates, keys, schema, and what dw.yml adds. A failure holds the readers.",
        metadata={names.SETTINGS: dict(settings)} if settings else {},
    )
    step = re.sub(r"\W", "_", f"{key.to_python_identifier()}_{names.TABLE_CHECK}", flags=re.ASCII)

    @dg.multi_asset_check(name=step, specs=[spec], pool=pool, retry_policy=retry_policy)
    def run_checks(
        context: dg.AssetCheckExecutionContext, dw: BoundDwResource
    ) -> Iterator[dg.AssetCheckResult]:
        with dw.guard(context.op_execution_context) as guard:
            # The step that built the table may have checked it already.
            evaluation = guard.log.evaluations(names.TABLE_CHECK, lambda other: other != step).get(key)
            retryable = False
            if evaluation is None:
                evaluation, retryable = guard.check(key)
            if evidence.stops(evaluation):
                readers = dw.assets.materializable(dw.assets.children(key))
                # Dagster stops every reader of a blocking check, whichever partition it reads.
                guard.leave_out(guard.held_in_any_partition(readers) if blocking else guard.held(readers))
            if retryable:
                guard.show(evaluation)
                raise dg.Failure(evaluation.description)
            why = ""
            if evidence.stops(evaluation) and not blocking and "incident" in evaluation.metadata:
                why = guard.explain([dw_core.gate(guard.project, dw.assets[key].name)])
        yield evidence.as_result(evaluation)
        if evidence.stops(evaluation) and not blocking:
            message = f"The checks of {key.to_user_string()} did not pass.\n{why}"
            raise dg.Failure(message.rstrip(), allow_retries=False)

    return run_checks


def _should_block(assets: Assets, key: dg.AssetKey) -> bool:
    """Tell whether a failure of this asset's check should stop its readers' steps.

    Not if one is a gated multi-asset. That would stop whole, and it knows better which of its parts to hold.
    """
    for child in assets.children(key):
        reader = assets[child].definition
        if reader and reader is not assets[key].definition and reader.can_subset and assets[child].gated:
            return False
    return True
