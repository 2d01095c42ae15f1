"""`dw record` and `dw import-dbt`: results that were computed elsewhere."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from dw_core.cli.check import (
    AtOption,
    FromOption,
    ToOption,
    VerboseOption,
    conclude,
    parse_window,
    show_report,
)
from dw_core.cli.common import ConfigOption, JsonOption, open_project, parse_time, say
from dw_core.errors import DwError
from dw_core.runtime.outbox import alerts_grouped


def record(
    context: typer.Context,
    table: Annotated[str, typer.Argument(metavar="TABLE", help="The table that the value describes.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="The series, such as match_rate.")],
    value: Annotated[str, typer.Argument(metavar="VALUE", help="A number. Put -- before a negative one.")],
    segment: Annotated[str | None, typer.Option(help="A part of the table, with its own history.")] = None,
    at: AtOption = None,
    start: FromOption = None,
    end: ToOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Judge a value that you computed. Exits 1 if it fails."""
    from dw_core.workflows.checking.record import record as record_value

    project = open_project(context, config)
    moment, window = parse_time(at, project) if at else None, parse_window(start, end, project)
    report = record_value(project, table, name, value, at=moment, window=window, segment=segment)
    if not as_json:
        show_report(report, verbose=True)
    conclude([report], as_json=as_json)


def import_dbt(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="run_results.json or sources.json.")],
    manifest: Annotated[Path | None, typer.Option(help="The default is the one beside each file.")] = None,
    fail_on_warn: Annotated[
        bool, typer.Option("--fail-on-warn", help="A test of severity warn that finds rows is a failure.")
    ] = False,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="The logical time. The default is when dbt ran.")
    ] = None,
    verbose: VerboseOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Take in dbt's test and freshness results. Exits 1 if one failed, else 2 if one could not run."""
    from dw_core.workflows.checking.import_dbt import import_dbt_results

    project = open_project(context, config)
    moment = parse_time(at, project) if at else None
    reports = []
    with alerts_grouped(project):
        for file in files:
            reports += import_dbt_results(
                project, file, manifest=manifest, at=moment, warnings="fail" if fail_on_warn else None
            )
    if not reports:
        raise DwError("dbt ran no test or freshness check there. Check its --select, and run `dbt build`.")
    if not as_json:
        shown = [report for report in reports if verbose or report.incident or report.outcome != "pass"]
        for report in shown:
            show_report(report, verbose=verbose)
        if passed := len(reports) - len(shown):
            say(f"{passed} {'table' if passed == 1 else 'tables'} passed.", "green")
    conclude(reports, as_json=as_json)
