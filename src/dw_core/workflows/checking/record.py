"""Judge a value that was computed elsewhere, as if a check had measured it."""

from __future__ import annotations

import math
from datetime import datetime
from decimal import Decimal, InvalidOperation

from dw_core.checks.results import RECORDED, Outcome, Result, Run, Window
from dw_core.checks.series import Judge, softened, with_value
from dw_core.config.tables import Watch
from dw_core.errors import DwError
from dw_core.names import Case, Part, best_spellings
from dw_core.runtime.catalog import resolve
from dw_core.runtime.examine import Examination, holidays_of, settings_of
from dw_core.runtime.project import Project
from dw_core.runtime.submit import logical_time, submit
from dw_core.store import observations
from dw_core.views.report import Report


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
    """Add `value` to the table's series `name`, judge it, and act on the outcome.

    Limits and baseline settings come from the table's `recorded` entry in dw.yml, if it has one.
    A failure is verified by recording a good value again, for the same time or a later one.
    """
    name, number = name.strip(), _number(value)
    if not name:
        raise DwError("The value has no name. Give it one, such as match_rate.")
    moment, node = logical_time(project, at, window), resolve(project, table)
    settings = settings_of(project, node)
    # As dw.yml spells it, or its limits would be passed over without a word.
    name = next(iter(best_spellings(Part(name, False), settings.recorded, Case.IGNORED)), name)
    segment = None if segment is None else str(segment)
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
    return submit(project, Examination(run, node.relation, settings))


def _number(value: object) -> Decimal:
    try:
        number = Decimal(str(int(value) if isinstance(value, bool) else value))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or not math.isfinite(number):
        raise DwError(f"{value!r} is not a finite number, so it was not recorded. Pass one such as 0.997.")
    return number
