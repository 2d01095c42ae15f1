"""The check that shows an asset as held, and the automation condition that reads it."""

from collections.abc import Iterator, Sequence

import dagster as dg

import dw_core
from dw_dagster import evidence, names
from dw_dagster.assets import Assets
from dw_dagster.gates import Held, only_await_publication
from dw_dagster.guard import Guard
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
            held = _lasting(guard, guard.held_in_any_partition(keys))
            stopped = _stopped(guard, held)
            incidents = dw_core.list_incidents(guard.project) if held else []
            for key in keys:
                shown = evidence.of_hold(key, held.get(key), incidents, guard.links, stops=key in stopped)
                yield evidence.as_result(shown)
            unbuilt = (stopped & guard.log.planned_assets) - guard.log.materialized()
            missed = {key: held[key] for key in sorted(unbuilt)}
            # A rebuild is published only once it is verified.
            if missed and not (guard.rebuild and only_await_publication(missed.values())):
                raise guard.failure(missed)

    return [
        dg.AssetsDefinition(
            node_def=show_holds,
            keys_by_input_name={},
            keys_by_output_name={},
            check_specs_by_output_name=specs,
            can_subset=True,
        )
    ]


def _stopped(guard: Guard, held: Held) -> set[dg.AssetKey]:
    """Return those that this run has left out, or must. Only an asset's own step knows of `last_good`."""
    if not held:
        return set()
    return (held.keys() & guard.log.left_out()) | _lasting(guard, guard.held(held, last_good=True)).keys()


def _lasting(guard: Guard, held: Held) -> Held:
    """Leave out the assets that only wait for checks and publications that come later in this run."""
    waits = {hold for clearance in held.values() for hold in clearance.holds if not hold.incident}
    keys = keys_by_table(guard.assets, guard.project, {hold.table for hold in waits})
    ending = set()
    for hold in waits:
        key = keys.get(hold.table)
        if key and (_will_publish(guard, key) or (not hold.awaits_publication and _will_check(guard, key))):
            ending.add(hold)
    return {key: clearance for key, clearance in held.items() if not ending.issuperset(clearance.holds)}


def _will_publish(guard: Guard, key: dg.AssetKey) -> bool:
    """Tell whether this run publishes the candidate, which checks it too, and has not failed to."""
    published = guard.assets.published.get(key)
    return published in guard.log.planned_assets and published not in guard.log.left_out()


def _will_check(guard: Guard, key: dg.AssetKey) -> bool:
    """Tell whether this run has yet to check the asset's table."""
    is_checked_source = key in guard.assets.checks and not guard.assets[key].definition
    due = guard.plans_check(key) or is_checked_source
    return due and key not in guard.log.evaluations(names.TABLE_CHECK)
