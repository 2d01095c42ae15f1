"""The check that shows an asset as held, and the automation condition that reads it."""

from collections.abc import Iterator, Sequence

import dagster as dg

import dw_core
from dw_dagster import evidence, names
from dw_dagster.assets import Assets
from dw_dagster.guard import Guard, Held
from dw_dagster.lineage import keys_by_table
from dw_dagster.resource import BoundDwResource


def build_not_held_condition(asset: str | Sequence[str] | dg.AssetKey) -> dg.AutomationCondition[dg.AssetKey]:
    """False while the asset with this key is held: `eager() & build_not_held_condition(key)`.

    It is made of Dagster's own conditions, since the default automation sensor ignores any other.
    """
    key = dg.AssetKey.from_user_string(asset) if isinstance(asset, str) else dg.AssetKey.from_coercible(asset)
    failed = dg.AutomationCondition.any_checks_match(dg.AutomationCondition.check_failed())
    held = failed.allow(dg.AssetSelection.checks(dg.AssetCheckKey(key, names.HOLD_CHECK)))
    return (~held).with_label("not held by dw-gate")


def build_hold_checks(assets: Assets) -> list[dg.AssetsDefinition]:
    """One step for all gated assets, which fails if any that the run selects is held.

    It reads no asset. A check that did would be skipped along with its asset, and the run would end green.
    """
    description = "Fails while an incident upstream keeps this asset from being built."
    gated = (asset.key for asset in assets if asset.gated)
    specs = {
        f"hold_{n}": dg.AssetCheckSpec(names.HOLD_CHECK, asset=key, description=description)
        for n, key in enumerate(sorted(gated))
    }
    if not specs:
        return []

    outs = {name: dg.Out(dg.Nothing, is_required=False) for name in specs}

    @dg.op(name=names.HOLD_CHECK, out=outs, tags={"dagster/priority": "-1"})
    def show_holds(context: dg.OpExecutionContext, dw: BoundDwResource) -> Iterator[dg.AssetCheckResult]:
        with dw.guard(context) as guard:
            keys = sorted(check.asset_key for check in context.selected_asset_check_keys)
            held = _lasting(guard, guard.held(keys))
            incidents = dw_core.list_incidents(guard.project) if held else []
            for key in keys:
                yield evidence.as_result(evidence.of_hold(key, held.get(key), incidents, guard.links))
            if missed := (held.keys() & guard.log.planned_assets) - guard.log.materialized():
                raise guard.failure({key: held[key] for key in sorted(missed)})

    return [
        dg.AssetsDefinition(
            node_def=show_holds,
            keys_by_input_name={},
            keys_by_output_name={},
            check_specs_by_output_name=specs,
            can_subset=True,
        )
    ]


def _lasting(guard: Guard, held: Held) -> Held:
    """Without the waits that a check later in this run will end."""
    unchecked = {hold.table for each in held.values() for hold in each.holds if not hold.incident}
    keys = keys_by_table(guard.assets, guard.project, unchecked)
    coming = {table for table, key in keys.items() if _will_check(guard, key)}
    return {
        key: clearance
        for key, clearance in held.items()
        if any(hold.incident or hold.table not in coming for hold in clearance.holds)
    }


def _will_check(guard: Guard, key: dg.AssetKey) -> bool:
    is_checked_source = key in guard.assets.checks and not guard.assets[key].definition
    due = guard.plans_check(key) or is_checked_source
    return due and key not in guard.log.evaluations(names.TABLE_CHECK)
