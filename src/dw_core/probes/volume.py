"""Lost or extra rows: the source that moved, or the join or filter that drops or multiplies them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from dw_core.diagnosis.history import Movement, Past
from dw_core.diagnosis.leads import SUFFICIENT, fits
from dw_core.diagnosis.symptoms import Volume
from dw_core.diagnosis.wording import count, listed
from dw_core.incidents.diagnosis import Finding, Kind
from dw_core.lineage.frames import inside, match_of, output
from dw_core.lineage.rows import Untraceable, own, shown
from dw_core.probes.duplicates import find_duplicates, find_fan_out
from dw_core.probes.flow import Flow, Stage, Supply, measure_flow, size
from dw_core.probes.nulls import find_unmatched
from dw_core.probes.probe import Probe
from dw_core.probes.repeats import surplus
from dw_core.probes.trail import row_count, title


def find_volume(probe: Probe, symptom: Volume, past: Past, list_keys: bool) -> list[Finding]:
    table = symptom.table
    rows = size(probe, probe.steps.stored(table))
    change = symptom.change(rows)
    flow = measure_flow(probe, table)
    if change > 0 and (findings := _repeated(probe, flow, past, change / max(rows, 1))):
        return findings

    moves = [
        (s, past.movement(s.table, s.rows)) for s in flow.supplies if s.table != table or not flow.stages
    ]
    known = [(supply, move) for supply, move in moves if move]
    for supply, move in moves:
        if move is None:
            probe.ruled_out.append(
                f"{supply.table} has {count(supply.rows, 'row')}, and no earlier count to compare."
            )
        elif not move.unusual:
            probe.ruled_out.append(f"{supply.table} has {count(supply.rows, 'row')}, as is usual.")

    fitting = [(s, m) for s, m in known if SUFFICIENT <= s.scale * m.change / change <= 1 / SUFFICIENT]
    moved = [(s, m) for s, m in known if m.unusual and max(s.scale, 1) * m.change / change >= 0.5]
    steady = len(known) == len(moves) and not moved and symptom.whole_table
    stage = None if fitting or not symptom.in_rows else _stage(probe, flow, past, change, steady)
    if stage:
        reach = (
            f"{table} is off by {count(abs(change), 'row')}, and this accounts for {abs(stage.effect):,.0f}."
        )
        return [
            replace(f, evidence=(*f.evidence, reach)) for f in _explain(probe, stage, past, change, list_keys)
        ]
    chosen = [(s, m) for s, m in fitting if m.unusual] or fitting or moved
    first = [
        (s, m) for s, m in chosen if not {o.table for o, _ in chosen} & set(probe.graph.upstream(s.table))
    ]
    return [finding for supply, move in first for finding in _moved(probe, supply, move, past)]


def _repeated(probe: Probe, flow: Flow, past: Past, share: float) -> list[Finding]:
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
                return find_duplicates(probe, table, key, (), past.is_key)
    return []


def _stage(probe: Probe, flow: Flow, past: Past, change: float, steady: bool) -> Stage | None:
    """Filters drop rows on good days too, so one is blamed only once the sources are known to be steady."""
    able = [stage for stage in flow.stages if stage.effect / change >= SUFFICIENT]
    usually_even = [
        s for s in able if s.kind == "join" or (s.kind == "build" and not probe.keeps_rows(s.step.owner))
    ]
    close = [stage for stage in (able if steady else usually_even) if fits(stage.effect, change)]
    # With every source steady and every stage counted, the only one that can have done it did.
    # That does not hold for extra rows, which a filter that has been loosened also gives.
    by_elimination = able if steady and flow.whole and change < 0 else []
    for suspects in (close, by_elimination):
        edited = [stage for stage in suspects if stage.step.owner in past.edited]
        if len(suspects) == 1 or (len(edited) == 1 and suspects is close):
            return suspects[0] if len(suspects) == 1 else edited[0]
    for stage in able:
        probe.ruled_out.append(f"{_told(probe, stage)}, which may be usual.")
    if not able and flow.stages:
        probe.ruled_out.append(
            f"No join or filter on the way {'adds' if change > 0 else 'drops'} enough rows."
        )
    return None


def _explain(probe: Probe, stage: Stage, past: Past, change: float, list_keys: bool) -> list[Finding]:
    step, rows = stage.step, abs(stage.after - stage.before)
    if stage.kind == "build":
        summary = f"{_told(probe, stage)}: it was not rebuilt in full since its inputs changed."
        return [Finding("not_rebuilt", step.owner, summary, (), probe.text(row_count(step)), rows=rows)]
    if stage.kind == "join":
        match = match_of(step, list(step.inputs)[stage.position], stage.position)
        if step.inputs[match.alias] and change > 0:
            return find_fan_out(probe, match, rows, past.is_key)
        if match.keys and match.join.kind not in ("SEMI", "ANTI"):
            excess = min(rows, abs(change) / stage.scale)
            if found := find_unmatched(probe, match, stage.conditions, rows, excess, list_keys):
                return found
    query = row_count(step)
    if stage.kind == "filter":
        kept = exp.Count(this=exp.case().when(exp.and_(*stage.conditions), "1"))
        everything = exp.alias_(exp.Count(this=exp.Star()), "row_count")
        query = inside(step, joins=stage.position).select(everything, exp.alias_(kept, "rows_kept"))
    kind: Kind = "rows_added" if change > 0 else "rows_lost"
    return [Finding(kind, step.owner, f"{_told(probe, stage)}.", (), probe.text(query), rows=rows)]


def _told(probe: Probe, stage: Stage) -> str:
    table = stage.step.owner
    if stage.kind == "build":
        return f"{table} holds {count(stage.after, 'row')} where its SQL gives {stage.before:,} now"
    what = "merging of rows"
    if stage.kind == "join":
        what = f"join to {list(stage.step.inputs)[stage.position]}"
    elif stage.kind == "filter":
        what = f"filter `{shown(exp.and_(*stage.conditions), probe.steps.dialect)}`"
    return f"In {table}, the {what} turns {count(stage.before, 'row')} into {stage.after:,}"


def _moved(probe: Probe, supply: Supply, move: Movement, past: Past) -> Iterator[Finding]:
    rows = probe.steps.stored(supply.table)
    # With no key declared, a likely one counts if it repeats just as often as there are extra rows.
    likely = rows.find("id") or next((c for c in rows.columns[:1] if c.lower().endswith(("id", "key"))), None)
    if likely and move.change > 0:
        try:
            if abs(surplus(probe, output(rows), rows, [own(likely)]) - move.change) <= 0.2 * move.change:
                yield from find_duplicates(probe, supply.table, [likely], (), past.is_key)
                return
        except Untraceable as reason:
            probe.ruled_out.append(str(reason))
    summary = (
        f"The {'extra' if move.change > 0 else 'lost'} rows begin in {title(probe, supply.table)}: it has "
        f"{count(supply.rows, 'row')}, where {move.expected:,.0f} were expected."
    )
    kind: Kind = "rows_added" if move.change > 0 else "rows_lost"
    query = probe.text(row_count(rows))
    yield Finding(kind, supply.table, summary, (move.basis,), query, rows=round(abs(move.change)))
