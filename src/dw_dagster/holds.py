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
    """Build a condition that is false while an asset is held: `eager() & build_not_held_condition(key)`.

    It is made of Dagster's own conditions, since the default automation sensor ignores any other.

    Args:
        asset: The asset's key, as an `AssetKey`, a list of parts, or text with / between them.

    Returns:
        The condition, for that asset's `automation_condition`.
    """
    if isinstance(asset, str):
        asset = dg.AssetKey.from_user_string(asset)
    key = dg.AssetKey.from_coercible(asset)
    failed = dg.AutomationCondition.any_checks_match(dg.AutomationCondition.check_failed())
    held = failed.allow(dg.AssetSelection.checks(dg.AssetCheckKey(key, names.HOLD_CHECK)))
    return (~held).with_label("not held by dw-gate")


def build_hold_checks(assets: Assets) -> list[dg.AssetsDefinition]:
    """Build one step for all gated assets, which fails if any that the run selects is held.

    It reads no asset. A check that did would be skipped along with its asset, and the run would end green.
    """
    description = "Fails while an incident upstream keeps this asset from being built."
    specs = {
        f"hold_{number}": dg.AssetCheckSpec(names.HOLD_CHECK, asset=key, description=description)
        for number, key in enumerate(sorted(assets.gated_keys()))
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
            missed = (held.keys() & guard.log.planned_assets) - guard.log.materialized()
            if missed:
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
    """Leave out the assets that only wait for checks that come later in this run."""
    unchecked: set[str] = set()
    for clearance in held.values():
        unchecked.update(hold.table for hold in clearance.holds if not hold.incident)
    keys = keys_by_table(guard.assets, guard.project, unchecked)
    checked_later = {table for table, key in keys.items() if _will_check(guard, key)}
    lasting = {}
    for key, clearance in held.items():
        if any(hold.incident or hold.table not in checked_later for hold in clearance.holds):
            lasting[key] = clearance
    return lasting


def _will_check(guard: Guard, key: dg.AssetKey) -> bool:
    """Tell whether this run has yet to check the asset's table."""
    is_checked_source = key in guard.assets.checks and not guard.assets[key].definition
    due = guard.plans_check(key) or is_checked_source
    return due and key not in guard.log.evaluations(names.TABLE_CHECK)
