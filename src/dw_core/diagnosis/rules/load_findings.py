"""What a finding says of the loads that wrote a source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from statistics import median_low

from dw_core.diagnosis.rules.loads import Batch, loads_at_fault, merged, usual_share
from dw_core.incidents.diagnosis import Finding, Load
from dw_core.words import count, moment

LOADERS_COLUMNS = ("_airbyte_", "_ab_", "_dlt_", "_fivetran_", "_sdc_")
"""How the names of the columns that loaders add begin."""
_NOUNS = {"Airbyte": "Airbyte sync", "Fivetran": "Fivetran sync", "dlt": "dlt load", "Singer": "Singer load"}
_NUMBER = re.compile(r"[0-9][0-9.]{0,31}")
_COMPARED_LOADS = 7


@dataclass(frozen=True)
class SourceLoads:
    """A source's rows, counted by load."""

    loader: str | None
    column: str
    loads: Sequence[Batch]
    """Oldest first, and never empty."""
    rows: int
    """All that were read, also those without a time."""
    wrong_rows: int
    is_complete: bool = True
    """Whether the whole table was read."""


def with_loads_at_fault(finding: Finding, source: SourceLoads, good_at: datetime | None) -> Finding:
    """Say in a finding's summary which loads wrote the wrong rows."""
    at_fault = loads_at_fault(source.loads, good_at)
    if not at_fault:
        return finding
    together = merged(at_fault)
    load = replace(_load(source, at_fault, good_at), wrong_rows=together.wrong_rows)
    if load.loads == 1:
        sentence = f"One {_named(load)} {_what_it_did(finding, source, together)}."
    else:
        sentence = _spread(load, source, at_fault)
    if load.before_good_build:
        sentence += " That was before the last good build, so the rows may have been changed in place since."

    evidence = list(finding.evidence)
    usual = usual_share(source.loads)
    if usual and together.wrong_rows < source.wrong_rows:
        share = together.wrong_rows / together.rows
        evidence.append(f"Such rows are {share:.1%} of what was loaded then, and usually {usual:.1%}.")
    if together.deleted_rows:
        which = "rows that share a key" if finding.duplicates else "wrong rows"
        deleted = sum(each.deleted_rows for each in source.loads)
        evidence.append(f"Fivetran has marked {deleted:,} of the {which} as deleted.")
    return replace(finding, summary=f"{finding.summary} {sentence}", evidence=tuple(evidence), load=load)


def with_recent_loads(finding: Finding, source: SourceLoads, good_at: datetime | None) -> Finding:
    """Add evidence of the loads since the last good build, or else of the latest. It blames none."""
    recent = [load for load in source.loads if good_at and _may_be_after(load, good_at)]
    shown = recent or source.loads[-1:]
    load = _load(source, shown, good_at)
    rows = count(load.rows, "row")
    if not recent and load.loads is None:
        sentence = f"The newest row was loaded {_at(shown[-1].ended_at)}, going by {load.column}."
    elif not recent:
        sentence = f"The latest {_named(load)} wrote {rows}."
    elif load.loads == 1:
        sentence = f"Since the last good build, one {_named(load)} wrote {rows}."
    elif load.loads:
        sentence = f"Since the last good build, {count(load.loads, _noun(load))} wrote {rows}, {_span(load)}."
    else:
        sentence = f"Going by {load.column}, {rows} came {_span(load)}."

    earlier = source.loads[: -len(shown)][-_COMPARED_LOADS:]
    if load.loads and earlier:
        typical = median_low(each.rows for each in earlier)
        sentence += f" The table has {count(typical, 'row')} from a typical earlier one."
    if deleted := merged(shown).deleted_rows:
        sentence += f" Fivetran has marked {deleted:,} of the {rows} as deleted."
    return replace(finding, evidence=(*finding.evidence, sentence), load=load)


def _load(source: SourceLoads, batches: Sequence[Batch], good_at: datetime | None) -> Load:
    together = merged(batches)
    is_single = len(batches) == 1
    # Any other column may hold the times of events, between which a pause means nothing.
    is_countable = source.loader is not None or (is_single and together.rows > 1)
    return Load(
        loader=source.loader,
        column=source.column,
        started_at=together.started_at,
        ended_at=together.ended_at,
        loads=len(batches) if is_countable and together.is_one_load else None,
        load_id=_number(together.load_id) if is_single else None,
        generation=_number(together.generation) if is_single else None,
        rows=together.rows,
        before_good_build=good_at is not None and not _may_be_after(together, good_at),
    )


def _may_be_after(batch: Batch, good_at: datetime) -> bool:
    if not batch.is_one_load and batch.ended_at.time() == time():
        return batch.ended_at + timedelta(days=1) > good_at
    return batch.ended_at > good_at


def _number(text: str | None) -> str | None:
    """Loaders number their loads. Other text in such a column may be anything, so it is not repeated."""
    return text if text and _NUMBER.fullmatch(text) else None


def _what_it_did(finding: Finding, source: SourceLoads, load: Batch) -> str:
    if source.is_complete and load.rows == source.rows:
        return "wrote the whole table, so it does not tell when the wrong rows first came"
    if not finding.duplicates or load.newest_original is None:
        return f"wrote {_share_of_wrong(load.wrong_rows, source)}, among its {count(load.rows, 'row')}"
    rows = count(load.wrong_rows, "row")
    if load.newest_original >= load.started_at:
        return f"wrote {rows} with a repeated key, and at least one of the first copies too"
    differing = finding.duplicates.differing
    if differing is None or any(_is_content(column, source) for column in differing):
        return f"appended {rows} whose key was already there"
    verb = "was" if load.wrong_rows == 1 else "were"
    return f"appended {rows} that {verb} already there"


def _is_content(column: str, source: SourceLoads) -> bool:
    name = column.lower()
    return name != source.column.lower() and not name.startswith(LOADERS_COLUMNS)


def _spread(load: Load, source: SourceLoads, at_fault: Sequence[Batch]) -> str:
    wrong_rows = _share_of_wrong(load.wrong_rows or 0, source)
    if load.loads:
        sentence = f"{count(load.loads, _noun(load))} wrote {wrong_rows}, {_span(load)}."
    else:
        sentence = f"Going by {load.column}, {wrong_rows} came {_span(load)}."
    if not source.is_complete and at_fault[0] is source.loads[0]:
        sentence += " Older rows were not read."
    return sentence


def _share_of_wrong(rows: int, source: SourceLoads) -> str:
    if not source.is_complete:
        return f"{rows:,} of the wrong rows"
    if rows < source.wrong_rows:
        return f"{rows:,} of the {source.wrong_rows:,} wrong rows"
    return "the wrong row" if rows == 1 else f"all {rows:,} wrong rows"


def _noun(load: Load) -> str:
    return _NOUNS.get(load.loader or "", "load")


def _named(load: Load) -> str:
    """A single load, such as `Airbyte sync (id 840, generation 12, 2026-03-04 02:10 UTC)`."""
    details = []
    if load.load_id:
        details.append(f"id {load.load_id}")
    if load.generation:
        details.append(f"generation {load.generation}")
    if load.started_at:
        details.append(moment(load.started_at))
    if load.loader is None:
        details.append(f"going by {load.column}")
    return f"{_noun(load)} ({', '.join(details)})"


def _span(load: Load) -> str:
    if load.started_at is None or load.ended_at is None:
        return "at an unknown time"
    first, last = _when(load.started_at), _when(load.ended_at)
    return _at(load.started_at) if first == last else f"from {first} to {last}"


def _at(at: datetime) -> str:
    preposition = "on" if at.time() == time() else "at"
    return f"{preposition} {_when(at)}"


def _when(at: datetime) -> str:
    return str(at.date()) if at.time() == time() else moment(at)
