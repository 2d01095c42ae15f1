"""One query that profiles the columns of a sample of rows, for each of several periods.

The sample is turned into one row for each cell, so that the same few aggregates serve every column. The query
then stays small for a table of a thousand columns, and is the same on every engine.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlglot
from sqlglot import exp

from dw_core.values.amounts import FEWEST_VALUES
from dw_core.values.columns import Role
from dw_core.values.profile import ColumnProfile, SegmentAmount
from dw_core.warehouse.measure.branches import pick_by_number
from dw_core.warehouse.measure.sampling import sampled
from dw_core.warehouse.measure.scope import Scope, stored_column

LONGEST_LABEL = 80
MOST_SEGMENTS = 12
_MASK = re.compile(r"[*#•xX]{3,}|[\W_]*(masked|redacted|confidential)[\W_]*", re.IGNORECASE)

MOST_COUNTED_AMOUNTS = 30
"""How many amounts have their commonest value counted, which costs more than their other measures."""

# Each part gives its name, the period, a column's number, a second number, a label, and six measurements.
# A size below 1e-9 is what rounding left of a zero. One that is out of range is NaN or infinite.
_HAS_SIZE = "ABS(x) BETWEEN 1e-9 AND 1e300"
_LOG_SIZE = f"CASE WHEN {_HAS_SIZE} THEN LN(ABS(x)) END"
_SIZES = "SELECT p, COUNT(*) AS n FROM dw_sample GROUP BY p"
_SIZE_PART = """
    SELECT 'size' AS part, p, 0 AS i, 0 AS j, '' AS v, n AS a, 0 AS b, 0 AS c, 0 AS d, 0 AS e, 0 AS f
    FROM dw_sizes"""
_REPEAT_PART = """
    SELECT 'repeats', p, 0, 0, '', SUM(CASE WHEN n > 1 THEN n ELSE 0 END), 0, 0, 0, 0, 0
    FROM (SELECT p, h, COUNT(*) AS n FROM dw_sample GROUP BY p, h) AS twins GROUP BY p"""
_NUMBER_PART = f"""
    SELECT 'number', p, i, 0, '', COUNT(x), COUNT(CASE WHEN ABS(x) < 1e-9 THEN 1 END),
      COUNT(CASE WHEN x BETWEEN -1e300 AND -1e-9 THEN 1 END), COUNT(CASE WHEN {_HAS_SIZE} THEN 1 END),
      AVG({_LOG_SIZE}), STDDEV_POP({_LOG_SIZE})
    FROM dw_numbers GROUP BY p, i"""
_COMMONEST_PART = """
    SELECT 'commonest', p, i, 0, '', MAX(n), 0, 0, 0, 0, 0
    FROM (SELECT p, i, x, COUNT(*) AS n FROM dw_counted WHERE x IS NOT NULL GROUP BY p, i, x) AS alike
    GROUP BY p, i"""
_TEXT_COUNTS = "SELECT p, i, v, COUNT(*) AS n FROM dw_texts WHERE v IS NOT NULL GROUP BY p, i, v"
_TEXT_PART = """
    SELECT 'text', p, i, 0, '', SUM(n), SUM(CASE WHEN TRIM(v) = '' THEN n ELSE 0 END), COUNT(*), MAX(n), 0, 0
    FROM dw_counts GROUP BY p, i"""
# A label is fetched only if several rows and one in a hundred have it, so no row can be told by its own.
_LABELS = f"""
    SELECT c.p, c.i, c.v, c.n FROM dw_counts AS c JOIN dw_sizes AS s ON s.p = c.p
    WHERE c.n >= {FEWEST_VALUES} AND 100 * c.n >= s.n AND TRIM(c.v) <> ''"""
_LABEL_PART = "SELECT 'label', p, i, 0, v, n, 0, 0, 0, 0, 0 FROM dw_labels"
_SEGMENT_PART = f"""
    SELECT 'segment', g.p, g.i, g.j, g.v, COUNT(CASE WHEN {_HAS_SIZE} THEN 1 END), AVG({_LOG_SIZE}),
      0, 0, 0, 0
    FROM dw_segments AS g JOIN dw_labels AS l ON l.p = g.p AND l.i = g.i AND l.v = g.v
    GROUP BY g.p, g.i, g.j, g.v"""


@dataclass(frozen=True)
class ProfilePlan:
    """What to measure of a table."""

    roles: Mapping[str, Role]
    amounts: Sequence[str]
    """Those that are summed, to notice a restatement."""
    segment_columns: Sequence[str]
    segment_amounts: Sequence[str]
    content: Sequence[str]
    """The columns in which a row that was loaded twice is like its twin."""
    sample_by: Sequence[str]
    """The columns whose values decide whether a row is in the sample."""
    digest: Callable[[str, str], str]
    """Takes a column and a label, and gives what stands for the label from here on."""
    named_columns: frozenset[str] = frozenset()
    """The columns whose labels may also be named."""


@dataclass
class SampleProfile:
    """What the query found in one period."""

    sampled: int = 0
    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    segments: dict[str, dict[str, dict[str, SegmentAmount]]] = field(default_factory=dict)
    label_names: dict[str, str] = field(default_factory=dict)
    repeated: int | None = None


def profile_rows(
    scope: Scope,
    period: exp.Expr,
    share: float,
    plan: ProfilePlan,
    most_rows: int | None = None,
    run: Callable[[exp.Query], list[tuple[Any, ...]]] | None = None,
) -> dict[int, SampleProfile]:
    """Profile about `share` of the rows, for each value of `period` that has any.

    `run` takes the place of the warehouse's own `query`.
    """
    run = run or scope.warehouse.query
    profiles: dict[int, SampleProfile] = defaultdict(SampleProfile)
    # Those that make segments go first, so that they are in one query with their amounts.
    names = list(dict.fromkeys((*plan.segment_columns, *plan.segment_amounts, *plan.roles)))
    most = scope.warehouse.max_columns - 2
    for start in range(0, len(names), most):
        batch = _Batch(names[start : start + most], plan, is_first=start == 0)
        batch.read(run(batch.query(scope, period, share, most_rows)), profiles)
    return dict(profiles)


class _Batch:
    """As many columns as one query can take. Numbers and texts are each counted from 0."""

    def __init__(self, names: Sequence[str], plan: ProfilePlan, *, is_first: bool) -> None:
        self.plan = plan
        self.numbers = [name for name in names if plan.roles[name] in (Role.AMOUNT, Role.OTHER)]
        self.texts = [name for name in names if plan.roles[name] not in (Role.AMOUNT, Role.OTHER)]
        self.is_first = is_first
        self.has_segments = bool(is_first and plan.segment_columns and plan.segment_amounts)

    def query(self, scope: Scope, period: exp.Expr, share: float, most_rows: int | None) -> exp.Query:
        """The parts that these columns call for, as one union."""
        once = scope.warehouse.engine.evaluated_once
        sample = self._sample(scope, period, share)
        if most_rows:
            sample.limit(most_rows, copy=False)
        tables = {"dw_sample": sample, "dw_sizes": _parsed(_SIZES)}
        parts = [_SIZE_PART]
        content: list[exp.Expr] = [stored_column(name) for name in self.plan.content]
        if self.is_first and content and (row_hash := scope.warehouse.engine.row_hash(content)):
            sample.select(_named(row_hash, "h"), copy=False)
            parts.append(_REPEAT_PART)
        if self.numbers:
            tables["dw_numbers"] = once(_cells(("x", "i", len(self.numbers))))
            tables["dw_counted"] = once(_cells(("x", "i", min(len(self.numbers), MOST_COUNTED_AMOUNTS))))
            parts += [_NUMBER_PART, _COMMONEST_PART]
        if self.texts:
            tables["dw_texts"] = once(_cells(("v", "i", len(self.texts))))
            tables |= {"dw_counts": _parsed(_TEXT_COUNTS), "dw_labels": _parsed(_LABELS)}
            parts += [_TEXT_PART, _LABEL_PART]
        if self.has_segments:
            labels, amounts = len(self.plan.segment_columns), len(self.plan.segment_amounts)
            tables["dw_segments"] = once(_cells(("v", "i", labels), ("x", "j", amounts)))
            parts.append(_SEGMENT_PART)

        query: exp.Query = _parsed(" UNION ALL ".join(parts))
        for name, table in tables.items():
            query = query.with_(name, table, copy=False)
        return query

    def read(self, rows: list[tuple[Any, ...]], profiles: dict[int, SampleProfile]) -> None:
        """Add the query's answer to `profiles`. Labels become digests here, and go no further."""
        by_part: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
        for part, period, number, other, *measured in rows:
            by_part[part].append((profiles[int(period)], int(number), int(other), *measured))

        for profile, _, _, _, size, *_ in by_part["size"]:
            profile.sampled = int(size)
            for name in self.texts:  # One that is all NULL has no row of its own.
                profile.columns[name] = ColumnProfile(0, labels=self._no_labels(name))
        for profile, _, _, _, repeated, *_ in by_part["repeats"]:
            profile.repeated = int(repeated)
        for profile, number, _, _, *measured in by_part["number"]:
            name = self.numbers[number]
            profile.columns[name] = _number_profile(self.plan.roles[name], *measured)
        for profile, number, _, _, commonest, *_ in by_part["commonest"]:
            name = self.numbers[number]
            if self.plan.roles[name] is Role.AMOUNT:
                profile.columns[name] = profile.columns[name]._replace(commonest=int(commonest))
        for profile, number, _, _, filled, blanks, distinct, commonest, *_ in by_part["text"]:
            name = self.texts[number]
            profile.columns[name] = profile.columns[name]._replace(
                filled=int(filled), blanks=int(blanks), distinct=int(distinct), commonest=int(commonest)
            )
        for profile, number, _, label, count, *_ in by_part["label"]:
            self._add_label(profile, self.texts[number], label, int(count))
        for profile, number, other, label, nonzero, level, *_ in by_part["segment"]:
            amount = SegmentAmount(int(nonzero), _level(level, nonzero))
            self._add_segment(profile, self.texts[number], label, self.numbers[other], amount)

    def _sample(self, scope: Scope, period: exp.Expr, share: float) -> exp.Select:
        columns = [_named(period.copy(), "p")]
        for number, name in enumerate(self.numbers):
            value: exp.Expr = stored_column(name)
            if self.plan.roles[name] is Role.OTHER:
                value = exp.case().when(scope.is_filled(name), exp.Literal.number(1))
            columns.append(
                _named(exp.Cast(this=value, to=exp.DataType(this=exp.DataType.Type.DOUBLE)), f"x{number}")
            )
        for number, name in enumerate(self.texts):
            text = exp.Cast(this=stored_column(name), to=exp.DataType(this=exp.DataType.Type.TEXT))
            start = exp.Substring(
                this=text, start=exp.Literal.number(1), length=exp.Literal.number(LONGEST_LABEL)
            )
            columns.append(_named(start, f"v{number}"))
        return sampled(scope, columns, share, self.plan.sample_by)

    def _no_labels(self, name: str) -> dict[str, int] | None:
        return None if self.plan.roles[name] is Role.SHORT_LIVED else {}

    def _add_label(self, profile: SampleProfile, name: str, label: str, count: int) -> None:
        column = profile.columns[name]
        if _MASK.fullmatch(label):
            profile.columns[name] = column._replace(masked=column.masked + count)
        if column.labels is None:
            return
        digest = self.plan.digest(name, label)
        column.labels[digest] = count
        if name in self.plan.named_columns:
            profile.label_names[digest] = label

    def _add_segment(
        self, profile: SampleProfile, by: str, label: str, name: str, amount: SegmentAmount
    ) -> None:
        labels = profile.columns[by].labels or {}
        digest = self.plan.digest(by, label)
        if sum(count > labels[digest] for count in labels.values()) < MOST_SEGMENTS:
            profile.segments.setdefault(by, {}).setdefault(digest, {})[name] = amount


def _number_profile(
    role: Role, filled: Any, zeros: Any, negatives: Any, nonzero: Any, level: Any, spread: Any
) -> ColumnProfile:
    if role is Role.OTHER:
        return ColumnProfile(int(filled))
    not_numbers = int(filled - zeros - nonzero)
    return ColumnProfile(
        int(filled), int(zeros), int(negatives), not_numbers, _level(level, nonzero), _level(spread, nonzero)
    )


def _level(value: Any, values: Any) -> float | None:
    """Rounded to the digits that matter, and left out where it would tell of single rows."""
    if value is None or values < FEWEST_VALUES:
        return None
    return float(f"{float(value):.4g}")


def _cells(*kinds: tuple[str, str, int]) -> exp.Select:
    """The sample with a row for each cell. A kind is a prefix of columns, a counter's name, and a count."""
    query = exp.Select(expressions=[exp.column("p")]).from_("dw_sample", copy=False)
    for prefix, counter, columns in kinds:
        cell = pick_by_number(counter, [exp.column(f"{prefix}{number}") for number in range(columns)])
        query.select(exp.column(counter), _named(cell, prefix), copy=False)
        numbers = [exp.Tuple(expressions=[exp.Literal.number(number)]) for number in range(columns)]
        alias = exp.TableAlias(this=exp.to_identifier(f"k{counter}"), columns=[exp.to_identifier(counter)])
        query.append("joins", exp.Join(this=exp.Values(expressions=numbers, alias=alias), kind="CROSS"))
    return query


def _named(value: exp.Expr, name: str) -> exp.Alias:
    return exp.Alias(this=value, alias=exp.Identifier(this=name, quoted=False))


def _parsed(sql: str) -> Any:
    return sqlglot.parse_one(sql)
