"""What `dw doctor` finds out about publishing. It changes no row."""

from __future__ import annotations

from collections.abc import Iterator

from dw_core.errors import DwError
from dw_core.lineage.published import PublishedTable
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.writer import open_writer
from dw_core.views.doctor import Trial
from dw_core.warehouse.measure.versions import Span
from dw_core.warehouse.writing.replacement import Replacement, find_table
from dw_core.warehouse.writing.writer import Writer


def publishing_trials(project: Project) -> Iterator[Trial]:
    """The settings, and the writer's rights to each table."""
    published = catalog_of(project).published
    for table_id, mistake in published.mistakes.items():
        yield Trial(f"publish {table_id}", "problem", mistake)
    if not published.by_id:
        return
    try:
        with project.warehouse() as warehouse:
            ours = warehouse.fingerprint()
        with open_writer(project) as writer:
            if writer.fingerprint().database.lower() != ours.database.lower():
                raise DwError(
                    "`writer` is for another database than `warehouse`. Point both at the same one."
                )
            trials = [_table_trial(writer, table) for table in published.by_id.values()]
    except DwError as error:
        yield Trial("writer", "problem", str(error))
        return
    yield from filter(None, trials)
    if tried := trials.count(None):
        yield Trial("writer", "ok", f"it may replace the rows of {tried} table(s)")


def _table_trial(writer: Writer, table: PublishedTable) -> Trial | None:
    subject = f"publish {table.id}"
    try:
        if find_table(writer, table.candidate) is None:
            return Trial(subject, "note", f"Its rights are tried once {table.candidate_id} has been built.")
        rows = Replacement(writer, table.candidate, table.relation, Span())
        rows.require_replaceable(keeps_previous=table.keep_previous)
        rows.rehearse(keeps_previous=table.keep_previous)
    except DwError as error:
        return Trial(subject, "problem", str(error))
    return None
