"""Lost or extra rows: the source that moved, or the join or filter that drops or multiplies them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from dw_core.diagnosis.rules.flow import Flow, Stage, Supply, able_stages, blame_for, blame_for_gap
from dw_core.diagnosis.rules.history import BuildHistory, Movement
from dw_core.diagnosis.rules.symptoms import Volume
from dw_core.diagnosis.search.duplicates import find_duplicates, find_fan_out
from dw_core.diagnosis.search.flow import measure_flow, size
from dw_core.diagnosis.search.nulls import find_unmatched
from dw_core.diagnosis.search.position import row_count, title
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.repeats import surplus
from dw_core.diagnosis.search.totals import common_ground, summing_steps
from dw_core.diagnosis.search.windows import Checked, against_earlier
from dw_core.incidents.diagnosis import Finding, Kind
from dw_core.sql.fragments import inside, match_of, output
from dw_core.sql.query_node import Untraceable, free_columns, own, passage, shown
from dw_core.words import count, listed


def find_volume(
    probe: Probe, symptom: Volume, checked: Checked, past: BuildHistory, list_keys: bool
) -> list[Finding]:
    table, stored, keep = symptom.table, probe.steps.stored(symptom.table), checked.now
    rows = size(probe, stored, keep)
    change = symptom.change(rows)
    flow = measure_flow(probe, table, keep, summing_steps(probe, table, symptom.expr) if symptom.expr else ())
    common, unfiltered = common_ground(probe, symptom.against) if symptom.against else (frozenset(), False)
    flow = flow.without(common)
    if change > 0 and (findings := _repeated(probe, flow, past, change / max(size(probe, stored), 1))):
        return findings

    moves = dict(
        against_earlier(probe, s, checked) or (replace(s, scope=()), past.movement(s.table, s.rows))
        for s in flow.supplies
    )
    if symptom.against:
        blame = blame_for_gap(symptom, rows, flow, moves, past.edited, unfiltered)
    else:
        blame = blame_for(symptom, rows, flow, moves, past.edited)
    if blame.stage:
        stage = blame.stage
        reach = f"{table} is off by {count(abs(change), 'row')}, and this step by {abs(stage.effect):,.0f}."
        findings = _explain(probe, stage, past, change if rows else stage.effect, list_keys)
        findings = (
            [replace(f, evidence=(*f.evidence, reach)) for f in findings]
            if rows and symptom.in_rows
            else findings
        )
    else:
        moved = {supply.table for supply in blame.supplies}
        first = [s for s in blame.supplies if moved.isdisjoint(probe.graph.upstream(s.table))]
        findings = [f for supply in first for f in _moved(probe, flow, supply, blame.supplies[supply], past)]

    for supply, move in moves.items():
        has = f"{supply.table} has {_rows_of(supply)}"
        if supply not in blame.supplies and not (move and move.unusual):
            probe.ruled_out.append(f"{has}, {'as is usual' if move else 'and no earlier count to compare'}.")
    if not findings:
        able = able_stages(flow, change)
        probe.ruled_out += [f"{_told(probe, stage)}, which may be usual." for stage in able]
        if flow.stages and not able:
            verb = "adds" if change > 0 else "drops"
            probe.ruled_out.append(f"No join or filter on the way to {table} {verb} enough rows.")
    return findings


def _repeated(probe: Probe, flow: Flow, past: BuildHistory, share: float) -> list[Finding]:
    """Extra rows are often copies, in some table on the way that has a key."""
    for table in flow.tables:
        rows = probe.steps.stored(table)
        for key in past.keys(table)[:1]:
            columns = [rows.find(column) for column in key]
            if not all(columns):
                continue
            extra = surplus(probe, output(rows), rows, [own(c) for c in filter(None, columns)])
            if not extra:
                probe.ruled_out.append(f"{listed(key)} is unique in {table}.")
            elif extra >= 0.3 * share * size(probe, rows):
                return find_duplicates(probe, table, key, (), past)
    return []


def _explain(probe: Probe, stage: Stage, past: BuildHistory, change: float, list_keys: bool) -> list[Finding]:
    step, rows = stage.step, abs(stage.after - stage.before)
    if stage.kind in ("build", "kept"):
        why = "its incremental runs have not kept up with" if stage.kind == "kept" else "it is older than"
        summary = f"{_told(probe, stage)}: {why} its inputs."
        return [
            Finding(
                "not_rebuilt", step.owner, summary, (), probe.text(row_count(step, stage.scope)), rows=rows
            )
        ]
    if stage.kind == "join":
        match = match_of(step, list(step.inputs)[stage.position], stage.position)
        if step.inputs[match.alias] and change > 0:
            return find_fan_out(probe, match, rows, past)
        if match.keys and match.join.kind not in ("SEMI", "ANTI"):
            excess = min(rows, abs(change) / (stage.scale or 1))
            if found := find_unmatched(
                probe, match, (*stage.scope, *stage.conditions), rows, excess, list_keys
            ):
                return found
    query = row_count(step, stage.scope if stage.kind == "merge" else ())
    if stage.kind == "filter":
        kept = exp.Count(this=exp.case().when(exp.and_(*stage.conditions), "1"))
        everything = exp.alias_(exp.Count(this=exp.Star()), "row_count")
        query = inside(step, stage.scope, joins=stage.position).select(
            everything, exp.alias_(kept, "rows_kept")
        )
    kind: Kind = "rows_added" if change > 0 else "rows_lost"
    return [Finding(kind, step.owner, f"{_told(probe, stage)}.", (), probe.text(query), rows=rows)]


def _told(probe: Probe, stage: Stage) -> str:
    table, among = stage.step.owner, " among those checked" if stage.scope else ""
    if stage.kind in ("build", "kept"):
        return f"{table} holds {count(stage.after, 'row')}{among} where its SQL gives {stage.before:,} now"
    what = "merging of rows"
    if stage.kind == "join":
        what = f"join to {list(stage.step.inputs)[stage.position]}"
    elif stage.kind == "filter":
        what = f"filter `{shown(exp.and_(*stage.conditions), stage.step, probe.steps.dialect)}`"
    return f"In {table}, the {what} turns {count(stage.before, 'row')}{among} into {stage.after:,}"


def _rows_of(supply: Supply) -> str:
    return count(supply.rows, "row") + (" among those checked" if supply.scope else "")


def _picks_one(stage: Stage) -> bool:
    """Whether it takes copies out, so that they may be usual in its source."""
    step = stage.step
    if stage.kind == "merge":
        return bool(step.clause("qualify") or step.clause("distinct"))
    columns = (c for condition in stage.conditions for c in free_columns(condition))
    made = (list(passage(step.input(c.table), c.name))[-1] for c in columns if step.inputs.get(c.table))
    return stage.kind == "filter" and any(
        rows.query and not rows.branches and name in rows.columns and rows.formula(name).find(exp.Window)
        for rows, name in made
    )


def _moved(probe: Probe, flow: Flow, supply: Supply, move: Movement, past: BuildHistory) -> Iterator[Finding]:
    rows = probe.steps.stored(supply.table)
    # With no key declared, a likely one counts if it repeats just as often as there are extra rows.
    likely = rows.find("id") or next((c for c in rows.columns[:1] if c.lower().endswith(("id", "key"))), None)
    if likely and move.change > 0 and not any(map(_picks_one, flow.stages)):
        try:
            if abs(surplus(probe, output(rows), rows, [own(likely)]) - move.change) <= 0.2 * move.change:
                yield from find_duplicates(probe, supply.table, [likely], (), past)
                return
        except Untraceable as reason:
            probe.ruled_out.append(str(reason))
    expected = f", where about {move.expected:,.0f} were expected" if move.expected else ""
    summary = (
        f"The {'extra' if move.change > 0 else 'lost'} rows begin in {title(probe, supply.table)}: it has "
        f"{_rows_of(supply)}{expected}."
    )
    kind: Kind = "rows_added" if move.change > 0 else "rows_lost"
    query = probe.text(row_count(rows, supply.scope))
    yield Finding(kind, supply.table, summary, (move.basis,), query, rows=round(abs(move.change)) or None)
