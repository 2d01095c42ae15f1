"""`dw check`, and the options and output that it shares with `dw record` and `dw import-dbt`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from dw_core.checks.results import Outcome, Result
from dw_core.checks.wording import describe
from dw_core.cli.options import ConfigOption, JsonOption, open_project, parse_time, parse_window
from dw_core.cli.output import COLOURS, print_json, query_lines, say, say_lines
from dw_core.errors import DwError
from dw_core.runtime.outbox import alerts_grouped
from dw_core.views.report import Report, reports_json
from dw_core.workflows.checking import check as workflow

AtOption = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="The logical time. The default is the window's end, or now."),
]
FromOption = Annotated[str | None, typer.Option("--from", metavar="TIME", help="The start of the window.")]
ToOption = Annotated[str | None, typer.Option("--to", metavar="TIME", help="The window's end, not included.")]
VerboseOption = Annotated[bool, typer.Option("--verbose", "-v", help="Also show the checks that passed.")]


def check(
    context: typer.Context,
    tables: Annotated[
        list[str],
        typer.Argument(
            metavar="TABLE...",
            help="Relations, dbt names, or selectors such as +orders, tag:daily and main.fct_*.",
        ),
    ],
    exclude: Annotated[list[str] | None, typer.Option(metavar="SELECTOR", help="Leave these out.")] = None,
    at: AtOption = None,
    start: FromOption = None,
    end: ToOption = None,
    verbose: VerboseOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Check tables. Exits 1 if a check failed, else 2 if one could not run."""
    project = open_project(context, config)
    window = parse_window(start, end, project)
    moment = parse_time(at, project)
    if moment is None and window is None:
        moment = project.now()  # One logical time for all the tables.
    reports = []
    with alerts_grouped(project):
        for table, report in workflow.check_selected(project, tables, exclude or (), moment, window):
            if isinstance(report, DwError):
                print(f"dw: {report}", file=sys.stderr)
                result = Result("row_count", Outcome.ERROR, detail=str(report))
                reports.append(Report(table, moment or project.now(), Outcome.ERROR, (result,)))
                continue
            reports.append(report)
            if not as_json:
                show_report(report, verbose=verbose)
    conclude(reports, as_json=as_json)


def conclude(reports: list[Report], *, as_json: bool, least_status: int = 0) -> None:
    """Print the JSON if it was asked for, and exit with the worst report's status, else `least_status`."""
    if as_json:
        print_json(reports_json(reports))
    raise typer.Exit(_exit_status(reports) or least_status)


def _exit_status(reports: list[Report]) -> int:
    outcomes = {report.outcome for report in reports}
    if Outcome.FAIL in outcomes:
        return 1
    if Outcome.ERROR in outcomes:
        return 2
    return 0


def show_report(report: Report, *, verbose: bool = False) -> None:
    """Print a table's outcome, and the checks that need attention. With `verbose`, print every check."""
    heading = report.summary.partition("\n")[0]
    if report.score is not None:
        heading += f", score {report.score}"
    say(heading, COLOURS.get(report.outcome), bold=True)
    for result in report.results:
        if verbose or result.outcome in (Outcome.FAIL, Outcome.ERROR, Outcome.WARN):
            say(f"  {result.outcome.value:8} {describe(result)}", COLOURS.get(result.outcome))
            if result.query:
                first, *rest = query_lines(result.query)
                say_lines(f"  {'':8} {line}" for line in (f"To see it: {first}", *rest))
    if report.incident:
        effect = "Its readers are held." if report.holding else "It holds nothing, as it opened at L1."
        say(f"  {effect} See `dw show {report.incident}`.")
