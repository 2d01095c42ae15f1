"""When a join meets keys that its lookup lacks: whether it is the keys that are wrong, and whose they are."""

from __future__ import annotations

from dw_core.diagnosis.rules.gauges import Effect
from dw_core.diagnosis.rules.input_changes import InputChange, State
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.incidents.diagnosis import Finding, Join
from dw_core.lineage.columns import ColumnRef
from dw_core.lineage.influence import ANY
from dw_core.words import count, listed


def source_of_wrong_keys(inquiry: Inquiry, join: Join) -> Finding | None:
    """The one input that has brought the keys since the last good build, if the lookup is not to blame."""
    if inquiry.case.history.good is None or join.keys_from is None or not _is_lookup_sound(inquiry, join):
        return None
    inputs = inquiry.changes.inputs
    influence = inquiry.changes.lineage.influence_on([ColumnRef(join.keys_from, key) for key in join.keys])
    changes = [inputs.change(table) for table in influence.carried if inputs.is_input(table)]
    changes = [change for change in changes if change.may_matter(influence)]
    if len(changes) != 1 or not _has_brought_them(inquiry, changes[0]):
        return None

    table = changes[0].table
    columns = sorted(influence.carried[table] - {ANY})
    summary = (
        f"The fault begins in {inquiry.probe.title(table)}: since the last good build, its "
        f"{listed(columns or join.keys)} has {count(join.missing_count, 'key')} that {join.root} lacks."
    )
    evidence = f"{join.root} has lost no rows, and has had its usual loads."
    if join.near_misses:
        evidence = f"{join.near_misses:,} of them would match but for case or spaces."
    column = columns[0] if len(columns) == 1 else None
    return Finding("source_values", table, summary, (evidence,), column=column, wrong_values="orphans")


def _is_lookup_sound(inquiry: Inquiry, join: Join) -> bool:
    """A seed that nobody has touched lags behind new keys, unless those are only misspelt."""
    if join.root is None or not inquiry.changes.inputs.is_input(join.root):
        return False
    lookup = inquiry.changes.inputs.change(join.root)
    root_keys = {key.lower() for key in join.root_keys}
    if lookup.state is State.UNKNOWN or any(
        (sign.column or "").lower() in {"", *root_keys} for sign in lookup.signs
    ):
        return False
    are_misspelt = 2 * join.near_misses > join.missing_count
    if lookup.state is State.SAME:
        return are_misspelt
    keeps_its_keys = lookup.order is not None or (
        lookup.columns is not None and root_keys.isdisjoint(map(str.lower, lookup.columns))
    )
    return are_misspelt or (keeps_its_keys and lookup.state is State.LOADED)


def _has_brought_them(inquiry: Inquiry, change: InputChange) -> bool:
    if change.state not in (State.LOADED, State.TOUCHED):
        return False
    return inquiry.trial_without_new_rows(change) is not Effect.NONE or inquiry.lacks_growth
