"""`dw backtest`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dw_core.checks.wording import describe
from dw_core.cli.common import (
    MOST_LINES,
    ConfigOption,
    JsonOption,
    open_project,
    parse_age,
    parse_time,
    print_json,
    say,
    section,
)
from dw_core.errors import DwError
from dw_core.words import some

if TYPE_CHECKING:
    from dw_core.backtest.history import Period
    from dw_core.backtest.report import Backtest
    from dw_core.workflows.operating.backtest import Track

MOST_REASONS = 3


def _option(metavar: str, help: str, *names: str) -> object:
    return typer.Option(*names, metavar=metavar, help=help)


def backtest(
    context: typer.Context,
    table: Annotated[
        str | None, typer.Argument(metavar="[TABLE]", help="A relation or dbt name. Optional with --csv.")
    ] = None,
    time_column: Annotated[str | None, _option("NAME", "The column that says when a row arrived.")] = None,
    start: Annotated[
        str | None, _option("TIME", "The default is 180 days back; 28 for hours.", "--from")
    ] = None,
    end: Annotated[str | None, _option("TIME", "Take this time as the present.", "--to")] = None,
    every: Annotated[
        str | None, _option("PERIOD", "How often the table is checked, such as 1h or 7d.")
    ] = None,
    html: Annotated[Path | None, _option("FILE", "Also write a report with charts.")] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Store the history, for baselines to learn from.")
    ] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Delete what --keep stored.")] = False,
    csv: Annotated[Path | None, _option("FILE", "Read the history from this file.")] = None,
    date_order: Annotated[str | None, _option("dmy|mdy|ymd", "How the file writes 01/02/03.")] = None,
    decimal: Annotated[str | None, _option("point|comma", "The file's decimal mark.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show what would have been held in a table's past. Exits 2 if --keep is refused."""
    from dw_core.backtest.from_csv import CsvFile
    from dw_core.backtest.page import page
    from dw_core.runtime.project import Project
    from dw_core.workflows.operating import backtest as workflow

    if forget:
        if not table or any((time_column, start, end, every, html, keep, csv)):
            raise DwError("--forget takes a table and no other option. Write `dw backtest TABLE --forget`.")
        values = workflow.forget(open_project(context, config), table)
        return print_json({"forgotten": values}) if as_json else say(f"Deleted {values:,} kept values.")
    if (date_order or decimal) and not csv:
        raise DwError("--date-order and --decimal describe a file. Give it with --csv.")
    if html and (not html.parent.is_dir() or html.suffix.lower() not in (".html", ".htm")):
        raise DwError(
            f"The report cannot be {html}. Give a name that ends in .html, in a folder that exists."
        )
    # A file alone needs no dw.yml, and no store is opened for it.
    project = (
        open_project(context, config) if table else Project.load(config or context.obj, store="sqlite:///-")
    )
    request = workflow.BacktestOptions(
        table,
        CsvFile(csv, date_order and date_order.lower(), decimal and decimal.lower()) if csv else None,
        time_column,
        parse_time(start, project) if start else None,
        parse_time(end, project) if end else None,
        parse_age(every, "--every") if every else None,
        keep,
    )
    with _progress(f"Reading {csv or table}") as track:
        found = workflow.backtest(project, request, track)
    if as_json:
        print_json(found.to_json())
    else:
        _show(found)
    if html:
        try:
            html.write_text(page(found), encoding="utf-8")
        except OSError as error:
            raise DwError(f"Cannot write {html}: {error.strerror}. Give --html another path.") from None
        if not as_json:
            say(f"\nWrote {html}.")
    if found.keeping and found.keeping.refusal:
        raise DwError(found.kept)
    return None


@contextmanager
def _progress(reading: str) -> Iterator[Track]:
    if not sys.stderr.isatty():
        yield iter
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(reading), total=None)

        def track(periods: Sequence[Period]) -> Iterable[Period]:
            bar.update(task, description="Replaying")
            return bar.track(periods, task_id=task)

        yield track


def _show(found: Backtest) -> None:
    history, holds = found.history, found.replay.holds
    source = f", from {history.source}" if found.table else ""
    say(f"{found.title}: {len(found.series):,} series, {found.extent}{source}", bold=True)
    say(found.headline, "red" if holds else "green")
    if holds:
        say("\nWould have been held", bold=True)
    if earlier := len(holds[:-MOST_LINES]):
        say(f"  {earlier:,} earlier, which --json lists, and then:")
    for hold in holds[-MOST_LINES:]:
        say(f"  {found.when(hold.checks[0], hold.checks[-1])}", "red")
        for result in hold.reasons[:MOST_REASONS]:
            say(f"    {describe(result)}{', then accepted' * (result.series in hold.accepted)}")
        if more := len(hold.reasons[MOST_REASONS:]):
            say(f"    and {more:,} more")
    section("A hold stops", [some(found.readers, 8)] if holds and found.readers else [])
    section("Notes", found.notes)
    if found.keeping:
        section("Not kept", (f"{label}, because {why}." for label, why in found.keeping.doubts.items()))
        if not found.keeping.refusal:
            say(f"\n{found.kept}", "green", bold=True)
