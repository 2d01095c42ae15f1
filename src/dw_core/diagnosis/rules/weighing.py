"""When a finding about a model only tells how a fault from further up got through it."""

from __future__ import annotations

from dataclasses import replace

from dw_core.incidents.diagnosis import Finding, Join
from dw_core.lineage.graph import Graph

_LACKING_ROWS = ("rows_lost", "stale")


def may_follow_from(effect: Finding, cause: Finding, graph: Graph) -> bool:
    """Whether a change upstream of a model, which has not been edited, is to blame instead of the model."""
    join = effect.join
    if join is None:
        return True
    is_in_lookup = cause.table in (join.lookup, *graph.upstream(join.lookup))
    if effect.kind == "fan_out":
        return is_in_lookup
    if cause.edit:
        return True
    if effect.kind == "filtered_keys":
        # A lookup retires keys as a matter of course. It is the filter that makes a fault of that.
        return is_in_lookup and (
            cause.kind in (*_LACKING_ROWS, "source_nulls") or cause.wrong_values == "blanks"
        )
    return is_in_lookup or not _is_kept_by_hand(join, graph)


def _is_kept_by_hand(join: Join, graph: Graph) -> bool:
    """A seed lags behind the keys that a source brings, and it is the seed that needs mending then."""
    return join.root in graph.nodes and graph.nodes[join.root or ""].kind == "seed"


def with_effects_marked(findings: list[Finding], graph: Graph) -> list[Finding]:
    """Mark the findings about models that follow from a cause which was found only after them."""
    causes = [
        each for each in findings if not each.effect_of and (each.edit or not graph.parents(each.table))
    ]
    marked = []
    for finding in findings:
        may_follow = (
            finding not in causes and not finding.effect_of and finding.kind not in ("not_rebuilt", "schema")
        )
        above = graph.upstream(finding.table) if may_follow else []
        cause = next(
            (each for each in causes if each.table in above and may_follow_from(finding, each, graph)), None
        )
        marked.append(replace(finding, effect_of=cause.table) if cause else finding)
    return marked
