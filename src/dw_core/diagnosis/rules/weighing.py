"""When a finding about a model only tells how a fault from further up got through it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dw_core.incidents.diagnosis import Finding, Join
from dw_core.lineage.graph import Graph

_LACKING = ("rows_lost", "stale", "source_nulls")


def may_be_effect(finding: Finding, graph: Graph) -> bool:
    """False for a finding that is a fault in itself, whatever has changed above it."""
    if finding.edit or finding.effect_of or finding.kind in ("not_rebuilt", "schema"):
        return False
    parents = graph.parents(finding.table)
    # A snapshot gets a second version of a row as a matter of course.
    reads_snapshot = any(graph.nodes[parent].kind == "snapshot" for parent in parents)
    return bool(parents) and not (finding.kind == "model_duplicates" and reads_snapshot)


def cause_among(findings: Iterable[Finding], effect: Finding, graph: Graph) -> Finding | None:
    """The edit or the changed input that is to blame instead of the model in `effect`."""
    above = graph.upstream(effect.table)
    for cause in findings:
        is_a_change = cause.edit is not None or not graph.parents(cause.table)
        if is_a_change and cause.table in above and _can_bring_about(cause, effect, graph):
            return cause
    return None


def with_effects_marked(findings: Sequence[Finding], graph: Graph) -> list[Finding]:
    """Mark those whose cause was found only after them, and put them last."""
    marked = []
    for finding in findings:
        cause = cause_among(findings, finding, graph) if may_be_effect(finding, graph) else None
        marked.append(replace(finding, effect_of=cause.table) if cause else finding)
    return sorted(marked, key=lambda finding: finding.effect_of is not None)


def _can_bring_about(cause: Finding, effect: Finding, graph: Graph) -> bool:
    join = effect.join
    if join is None:
        return True
    is_in_lookup = cause.table in (join.lookup, *graph.upstream(join.lookup))
    if effect.kind == "fan_out":
        # A join on a range matches several rows by design, so whatever adds rows above it adds more here.
        return is_in_lookup or effect.duplicates is None
    if cause.edit:
        return True
    if effect.kind == "filtered_keys":
        # A lookup retires keys as a matter of course. It is the filter that makes a fault of that.
        return is_in_lookup and (cause.kind in _LACKING or cause.wrong_values == "blanks")
    if is_in_lookup:
        return cause.column is None or cause.column.lower() in map(
            str.lower, join.root_keys or [cause.column]
        )
    is_about_values = cause.kind in ("source_values", "source_nulls")
    return is_about_values and (cause.wrong_values == "orphans" or not _is_kept_by_hand(join, graph))


def _is_kept_by_hand(join: Join, graph: Graph) -> bool:
    """A seed lags behind the keys that a source brings, and it is then the seed that needs mending."""
    root = graph.nodes.get(join.root or "")
    return root is not None and root.kind == "seed"
