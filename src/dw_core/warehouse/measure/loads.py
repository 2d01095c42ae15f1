"""Measuring what the checks of values judge: profiles of periods, and of a whole table."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from statistics import median_high

from sqlglot import exp

from dw_core.checks.inputs import Column
from dw_core.checks.results import Window
from dw_core.values.anomalies import FEWEST_ALIKE
from dw_core.values.columns import Role, looks_sensitive, role_of_number, role_of_text, words_of
from dw_core.values.layout import is_stamp
from dw_core.values.profile import RowsProfile, Totals
from dw_core.warehouse.base import Family, Relation
from dw_core.warehouse.measure.row_profiles import ProfilePlan, SampleProfile, profile_rows
from dw_core.warehouse.measure.scope import Scope
from dw_core.warehouse.measure.timeline import Timeline

MOST_SAMPLED, FEWEST_SAMPLED = 5000, 400
"""Rows in one profile. 5,000 tell a share to within a point or so."""
CELLS_PER_PROFILE, CELLS_PER_QUERY = 75_000, 1_000_000
MOST_SEGMENT_COLUMNS, MOST_SEGMENT_AMOUNTS, MOST_SUMMED = 4, 8, 10
MOST_SEGMENT_LABELS = 50
_MOST_RETAKEN = 3
_MOST_HASHED, _MOST_COMPARED = 5, 50


def plan_profiles(
    relation: Relation,
    columns: Sequence[Column],
    keys: Collection[str],
    last: RowsProfile | None,
    digest: Callable[[str, str], str],
    named: Collection[str],
) -> ProfilePlan:
    """Decide what to measure of each column. The `last` profile shows which make segments."""
    roles = {column.name: _role(relation.family(column), column.name, keys) for column in columns}
    labels = [name for name, role in roles.items() if role is Role.LABEL]
    identifiers = [
        name for name, role in roles.items() if role is Role.IDENTIFIER and name.lower() not in keys
    ]
    amounts = [name for name, role in roles.items() if role is Role.AMOUNT]
    # Money and measurements have fractions more often than counts do.
    amounts.sort(key=lambda name: relation.families[name] is Family.INTEGER)

    content = []
    for column in columns:
        is_key = column.name.lower() in keys or words_of(column.name) == ("id",)
        if relation.family(column).comparable and not is_key and not is_stamp(column.name):
            content.append(column.name)
    # Twins have the same times and identifiers, so a sample by those has both or neither.
    varied = [name for name in content if roles[name] in (Role.IDENTIFIER, Role.OTHER)]
    own_keys = [column.name for column in columns if column.name.lower() in keys]
    has_times = any(relation.families[name] in (Family.TIMESTAMP, Family.INSTANT) for name in varied)
    sample_by = [*varied, *amounts] if has_times or not own_keys else own_keys
    return ProfilePlan(
        roles=roles,
        amounts=amounts[:MOST_SUMMED],
        segment_columns=_segment_columns([*labels, *identifiers], last),
        segment_amounts=amounts[:MOST_SEGMENT_AMOUNTS],
        content=content[:_MOST_COMPARED],
        sample_by=sample_by[:_MOST_HASHED],
        digest=digest,
        named_columns=frozenset(name for name in labels if name in named and not looks_sensitive(name)),
    )


def profile_periods(
    timeline: Timeline, periods: Sequence[Window], totals: Sequence[Totals], plan: ProfilePlan
) -> list[RowsProfile]:
    """A profile for each period, from one query. `totals` has each period's exact count."""
    sizes = [each.rows for each in totals if each.rows]
    found: dict[int, SampleProfile] = {}
    if sizes:
        wanted = _sample_size(plan, len(sizes))
        # A backfill among the periods must not take the query past its budget.
        share = min(wanted / median_high(sizes), 2 * wanted * len(sizes) / sum(sizes))
        rows = timeline.within(periods[0].start, periods[-1].end)
        found = profile_rows(rows, timeline.period_number(periods), share, plan)
        for number in range(max(0, len(periods) - _MOST_RETAKEN), len(periods)):
            if _is_lopsided(found.get(number + 1), share, totals[number].rows):
                alone = timeline.within(periods[number].start, periods[number].end)
                found[number + 1] = _profile_first_rows(alone, plan)
    profiles = []
    for number, (period, total) in enumerate(zip(periods, totals, strict=True), 1):
        profiles.append(rows_profile(period.start, period.end, total.rows, found.get(number)))
    return profiles


def profile_all(
    scope: Scope, rows: int, start: datetime | None, end: datetime, plan: ProfilePlan
) -> RowsProfile:
    """One profile of all the `rows` in `scope`."""
    if not rows:
        return RowsProfile(start, end, rows)
    share = _sample_size(plan, 1) / rows
    sample = profile_rows(scope, exp.Literal.number(1), share, plan).get(1)
    if _is_lopsided(sample, share, rows):
        sample = _profile_first_rows(scope, plan)
    return rows_profile(start, end, rows, sample)


def _is_lopsided(sample: SampleProfile | None, share: float, rows: int) -> bool:
    """Rows that are nearly all alike have the same hash, and so are sampled all together or not at all."""
    expected = share * rows
    sampled = sample.sampled if sample else 0
    return share < 1 and expected >= FEWEST_ALIKE and not expected / 2 <= sampled <= 2 * expected


def _profile_first_rows(scope: Scope, plan: ProfilePlan) -> SampleProfile:
    found = profile_rows(scope, exp.Literal.number(1), 1.0, plan, most_rows=20 * _sample_size(plan, 1))
    return found.get(1, SampleProfile())


def _role(family: Family, name: str, keys: Collection[str]) -> Role:
    if family.numeric:
        role = role_of_number(name, whole=family is Family.INTEGER)
    elif family in (Family.TEXT, Family.BOOLEAN):
        role = role_of_text(name)
    else:
        return Role.OTHER
    return Role.IDENTIFIER if name.lower() in keys and role is Role.AMOUNT else role


def _segment_columns(labels: list[str], last: RowsProfile | None) -> list[str]:
    """The first few columns that have a few labels each. Until that is known, somewhat more are tried."""
    if last is None:
        return labels[: 2 * MOST_SEGMENT_COLUMNS]
    few = [
        name
        for name in labels
        if name in last.columns and 2 <= last.columns[name].distinct <= MOST_SEGMENT_LABELS
    ]
    return few[:MOST_SEGMENT_COLUMNS]


def _sample_size(plan: ProfilePlan, profiles: int) -> int:
    cells = min(CELLS_PER_PROFILE, CELLS_PER_QUERY // profiles)
    return max(FEWEST_SAMPLED, min(MOST_SAMPLED, cells // max(1, len(plan.roles))))


def rows_profile(
    start: datetime | None, end: datetime, rows: int, sample: SampleProfile | None
) -> RowsProfile:
    """What a query found in a period, as the rules take it."""
    if sample is None:
        return RowsProfile(start, end, rows)
    return RowsProfile(
        start, end, rows, sample.sampled, sample.columns, sample.segments, sample.label_names, sample.repeated
    )
