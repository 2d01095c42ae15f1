"""Judge a value that was computed elsewhere, as if a check had measured it."""

from __future__ import annotations

import math
import re
from datetime import datetime
from decimal import Decimal, InvalidOperation

from dw_core.checks.results import RECORDED, Outcome, Result, Run, Window
from dw_core.checks.series import Judge, softened, with_value
from dw_core.config.tables import Watch
from dw_core.errors import DwError
from dw_core.names import Case, Part, best_spellings
from dw_core.runtime.catalog import resolve
from dw_core.runtime.examine import Examination, holidays_of, settings_of
from dw_core.runtime.members.names import locate
from dw_core.runtime.members.results import shown
from dw_core.runtime.project import Project
from dw_core.runtime.renames.follow import follow_renames
from dw_core.runtime.submit import logical_time, submit
from dw_core.store import observations
from dw_core.views.report import Report

LONGEST_LABEL = 1000
"""In bytes. A name and a segment together must fit an entry of a Postgres index."""


def record(
    project: Project,
    table: str,
    name: str,
    value: float | Decimal | str,
    *,
    at: datetime | None = None,
    window: Window | None = None,
    segment: str | None = None,
) -> Report:
    """Add a value that was computed elsewhere to a table's series, judge it, and act on the outcome.

    Limits and baseline settings come from the table's `recorded` entry in dw.yml, if it has one.
    A failure is verified by recording a good value again, for the same time or a later one.

    Args:
        project: From `Project.load`.
        table: The table that the value says something about.
        name: The series' name, such as match_rate.
        value: A finite number.
        at: The logical time, with its zone. The default is the end of `window`, else now.
        window: The rows that the value is about, if not all.
        segment: Gives the value a series of its own, such as one for each region.

    Raises:
        DwError: The table is unknown, the name is empty, it or the segment is over 1,000 bytes, or the
            value is not a finite number.
    """
    name, number = name.strip(), _number(value)
    if not name:
        raise DwError("The value has no name. Give it one, such as match_rate.")
    _require_storable("name", name)
    if segment is not None:
        segment = str(segment)
        _require_storable("segment", segment)
    project, table = locate(project, table)
    follow_renames(project)
    moment, node = logical_time(project, at, window), resolve(project, table)
    settings = settings_of(project, node)
    # As dw.yml spells it, or its limits would be passed over without a word.
    if spellings := best_spellings(Part(name, False), settings.recorded, Case.IGNORED):
        name = spellings[0]
    result = with_value(
        Result("metric", Outcome.PASS, name=name, segment=segment, definition=RECORDED), number
    )
    source = result.series.source
    with project.store.read() as connection:
        history = observations.history(connection, node.id, source, moment)
    watch = settings.recorded.get(name) or Watch()
    judge = Judge(moment, history, holidays_of(project), project.config.timezone)
    result = softened(judge(result, watch), watch.severity, settings.severity)
    run = Run(node.id, moment, project.now(), (result,), source, window)
    return shown(project, submit(project, Examination(run, node.relation, settings)))


def _require_storable(what: str, text: str) -> None:
    if len(text.encode(errors="replace")) > LONGEST_LABEL:
        raise DwError(f"The {what} is over {LONGEST_LABEL:,} bytes, so nothing was recorded. Shorten it.")
    if re.search(r"[\0\ud800-\udfff]", text):
        raise DwError(f"The {what} has a NUL or is not Unicode, so nothing was recorded. Pass plain text.")


def _number(value: object) -> Decimal:
    if isinstance(value, bool):
        return Decimal(int(value))
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or not math.isfinite(number):
        raise DwError(f"{value!r} is not a finite number, so it was not recorded. Pass one such as 0.997.")
    return number
