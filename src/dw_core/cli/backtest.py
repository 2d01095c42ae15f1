"""`dw backtest`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from dw_core import progress
from dw_core.checks.wording import describe
from dw_core.cli.options import ConfigOption, JsonOption, open_project, parse_period, parse_time
from dw_core.cli.output import MOST_LINES, print_json, say, section
from dw_core.errors import ConfigError, DwError, Unreachable
from dw_core.words import some

if TYPE_CHECKING:
    from dw_core.backtest.report import Backtest
    from dw_core.runtime.project import Project
    from dw_core.workflows.operating.backtest import BacktestOptions

MOST_REASONS = 3


def _option(metavar: str, help: str, *names: str) -> object:
    return typer.Option(*names, metavar=metavar, help=help)


def backtest(
    context: typer.Context,
    tables: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TABLE]...", help="Relations, dbt names or selectors. Optional with --csv."),
    ] = None,
    exclude: Annotated[list[str] | None, _option("SELECTOR", "Leave these out.")] = None,
    time_column: Annotated[str | None, _option("NAME", "The column that says when a row arrived.")] = None,
    start: Annotated[
        str | None, _option("TIME", "The default is 180 days back; 28 for hours.", "--from")
    ] = None,
    end: Annotated[str | None, _option("TIME", "Take this time as the present.", "--to")] = None,
    every: Annotated[
        str | None, _option("PERIOD", "How often the table is checked, such as 1h, 7d or 1month.")
    ] = None,
    html: Annotated[Path | None, _option("FILE", "Also write a report with charts.")] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Store the history, for baselines to learn from.")
    ] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Delete what --keep stored.")] = False,
    csv: Annotated[Path | None, _option("FILE", "Read the history from this file.")] = None,
    elementary: Annotated[
        bool, typer.Option("--elementary", help="Read the history from Elementary's tables.")
    ] = False,
    date_order: Annotated[str | None, _option("dmy|mdy|ymd", "How the file writes 01/02/03.")] = None,
    decimal: Annotated[str | None, _option("point|comma", "The file's decimal mark.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show what would have been held in tables' pasts. Exits 2 if one cannot be replayed, or kept."""
    from dw_core.backtest.from_csv import CsvFile
    from dw_core.runtime.project import Project
    from dw_core.workflows.operating import backtest as workflow

    if forget and (not tables or any((time_column, start, end, every, html, keep, csv, elementary))):
        raise DwError("--forget takes a table and no other option. Write `dw backtest TABLE --forget`.")
    if elementary and (csv or time_column or every):
        raise DwError("Elementary's runs have their own times. Drop --csv, --time-column and --every.")
    if (date_order or decimal) and not csv:
        raise DwError("--date-order and --decimal describe a file. Give it with --csv.")
    if html and (not html.parent.is_dir() or html.suffix.lower() not in (".html", ".htm")):
        raise DwError(
            f"The report cannot be {html}. Give a name that ends in .html, in a folder that exists."
        )
    if tables:
        project = open_project(context, config)
    else:
        # A file alone needs no dw.yml, and no store is opened for it.
        project = Project.load(config or context.obj, store="sqlite:///-")
    selected = workflow.several_tables(project, tables or (), exclude or ())
    table = tables[0] if tables else None
    if forget:
        _show_forgotten(workflow.forget(project, *(selected or tables or ())), as_json=as_json)
        return
    options = workflow.BacktestOptions(
        table=table,
        file=CsvFile(csv, _lower(date_order), _lower(decimal)) if csv else None,
        time_column=time_column,
        start=parse_time(start, project),
        end=parse_time(end, project),
        every=parse_period(every, "--every") if every else None,
        keep=keep,
        elementary=elementary,
    )
    if selected:
        _backtest_each(project, selected, options, html, as_json=as_json)
        return
    with progress.step(f"Backtesting {csv or table}"):
        found = workflow.backtest(project, options)
    if as_json:
        print_json(found.to_json())
    else:
        _show(found)
    if html:
        _write_page(found, html)
        if not as_json:
            say(f"\nWrote {html}.")
    if found.keeping and found.keeping.refusal:
        raise DwError(found.kept)


def _backtest_each(
    project: Project, tables: Sequence[str], options: BacktestOptions, html: Path | None, *, as_json: bool
) -> None:
    """A table that cannot be replayed stops no other. Each has a report of its own."""
    from dw_core.workflows.operating import backtest as workflow

    if options.file:
        raise DwError("A --csv file is the history of one table. Name that table alone.")
    documents, held = [], []
    problems: dict[str, str] = {}
    with progress.step("Backtesting", len(tables)) as backtesting:
        for table in backtesting.each(tables):
            try:
                found = workflow.backtest(project, replace(options, table=table))
            except (ConfigError, Unreachable):
                raise
            except DwError as error:
                problems[table] = str(error)
                continue
            documents.append(found.to_json())
            if found.replay.holds:
                held.append(table)
            if found.keeping and found.keeping.refusal:
                problems[table] = str(found.kept)
            if html:
                _write_page(found, _page_of(table, html))
            if not as_json:
                _show(found)
                if html:
                    say(f"Wrote {_page_of(table, html)}.")
                say()
    if as_json:
        listed = [{"table": table, "detail": detail} for table, detail in problems.items()]
        print_json({"tables": documents, "problems": listed})
    else:
        replayed = f"Tables replayed: {len(documents):,} of {len(tables):,}."
        say(f"{replayed} Would have been held: {some(held, 8) or 'none'}.", bold=True)
    if problems:
        raise DwError(*(f"{table}: {detail}" for table, detail in problems.items()))


def _page_of(table: str, html: Path) -> Path:
    """`past.html` becomes `past.marts.orders.html`."""
    return html.with_stem(f"{html.stem}.{quote(table, safe='')}")


def _lower(text: str | None) -> str | None:
    return None if text is None else text.lower()


def _show_forgotten(values: int, *, as_json: bool) -> None:
    if as_json:
        print_json({"forgotten": values})
    else:
        say(f"Deleted {values:,} kept values.")


def _write_page(found: Backtest, file: Path) -> None:
    from dw_core.backtest.page import page

    try:
        file.write_text(page(found), encoding="utf-8")
    except OSError as error:
        raise DwError(f"Cannot write {file}: {error.strerror}. Give --html another path.") from None


def _show(found: Backtest) -> None:
    heading = f"{found.title}: {len(found.series):,} series, {found.extent}"
    if found.table:
        heading += f", from {found.history.source}"
    say(heading, bold=True)
    if found.replay.holds:
        say(found.headline, "red")
        _show_holds(found)
    else:
        say(found.headline, "green")
    section("Notes", found.notes)
    if found.keeping:
        section("Not kept", (f"{label}, because {why}." for label, why in found.keeping.doubts.items()))
        if not found.keeping.refusal:
            say(f"\n{found.kept}", "green", bold=True)


def _show_holds(found: Backtest) -> None:
    """Print the latest holds that there would have been, their first reasons, and what they would stop."""
    holds = found.replay.holds
    say("\nWould have been held", bold=True)
    if len(holds) > MOST_LINES:
        say(f"  {len(holds) - MOST_LINES:,} earlier, which --json lists, and then:")
    for hold in holds[-MOST_LINES:]:
        say(f"  {found.when(hold.checks[0], hold.checks[-1])}", "red")
        for result in hold.reasons[:MOST_REASONS]:
            ending = ", then accepted" if result.series in hold.accepted else ""
            say(f"    {describe(result)}{ending}")
        if len(hold.reasons) > MOST_REASONS:
            say(f"    and {len(hold.reasons) - MOST_REASONS:,} more")
    if found.readers:
        section("A hold stops", [some(found.readers, 8)])
