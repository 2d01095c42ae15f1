"""`dw check`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from dw_core.checks.results import Outcome, Result
from dw_core.checks.wording import describe
from dw_core.cli.common import COLOURS, ConfigOption, JsonOption, open_project, parse_time, print_json, say
from dw_core.errors import ConfigError, DwError
from dw_core.workflows import observe
from dw_core.workflows.observe import Report


def check(
    context: typer.Context,
    tables: Annotated[
        list[str], typer.Argument(metavar="TABLE...", help="Relations, dbt names or unique ids.")
    ],
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="The logical time. The default is now.")
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Also show the checks that passed.")
    ] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Check tables. Exits 1 if a check failed, else 2 if one could not run."""
    project = open_project(context, config)
    moment = parse_time(at, project) if at else project.now()
    reports = []
    for table in dict.fromkeys(tables):
        try:
            report = observe.check(project, table, at=moment)
        except ConfigError:
            raise
        except DwError as error:
            print(f"dw: {error}", file=sys.stderr)
            reports.append(
                Report(table, moment, Outcome.ERROR, (Result("row_count", Outcome.ERROR, detail=str(error)),))
            )
            continue
        reports.append(report)
        if not as_json:
            show_report(report, verbose=verbose)
    if as_json:
        print_json({"tables": [report.to_json() for report in reports]})
    raise typer.Exit(exit_status(reports))


def exit_status(reports: list[Report]) -> int:
    outcomes = {report.outcome for report in reports}
    return 1 if Outcome.FAIL in outcomes else 2 if Outcome.ERROR in outcomes else 0


def show_report(report: Report, *, verbose: bool = False) -> None:
    say(report.summary.partition("\n")[0], COLOURS.get(report.outcome), bold=True)
    for result in report.results:
        if verbose or result.outcome in (Outcome.FAIL, Outcome.ERROR, Outcome.WARN):
            say(f"  {result.outcome.value:8} {describe(result)}", COLOURS.get(result.outcome))
    if report.incident:
        effect = "Its readers are held." if report.enforced else "Nothing new is held at this level."
        say(f"  {effect} See `dw show {report.incident}`.")
