"""`dw record`, `dw import-dbt` and `dw check-dbt`: results that were computed elsewhere."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

from dw_core.checks.results import DBT_SKIPPED
from dw_core.cli.check import (
    AtOption,
    FromOption,
    ToOption,
    VerboseOption,
    conclude,
    show_report,
)
from dw_core.cli.options import ConfigOption, JsonOption, open_project, parse_time, parse_window
from dw_core.cli.output import COLOURS, say
from dw_core.errors import DwError
from dw_core.runtime.outbox import alerts_grouped
from dw_core.views.report import Report
from dw_core.words import count, some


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
    moment = parse_time(at, project)
    window = parse_window(start, end, project)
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
    select: Annotated[
        list[str] | None, typer.Option(metavar="SELECTOR", help="As given to `dbt source freshness`.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="SELECTOR", help="As given to `dbt source freshness`.")
    ] = None,
    verbose: VerboseOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Take in dbt's results. Exits 1 if a test failed, else 2 if one could not run or a build broke."""
    from dw_core.workflows.checking.import_dbt import import_file

    project = open_project(context, config)
    moment = parse_time(at, project)
    warnings: Literal["fail"] | None = "fail" if fail_on_warn else None
    selected, excluded = " ".join(select or ()), " ".join(exclude or ())
    reports, built = [], 0
    with alerts_grouped(project):
        for file in files:
            imported = import_file(project, file, manifest, moment, warnings, selected, excluded)
            reports += imported.reports
            built += imported.built
    if not reports and not built:
        raise DwError("dbt ran no test, freshness check or build there. Check its --select.")
    if not as_json:
        _show_imported(reports, verbose=verbose)
        if not reports:
            say(f"dbt built {count(built, 'table')}, and ran no test.")
    conclude(reports, as_json=as_json)


def check_dbt(
    context: typer.Context,
    tables: Annotated[
        list[str],
        typer.Argument(
            metavar="SELECTOR...", help="What to check if dbt built it, such as path:models/marts."
        ),
    ],
    exclude: Annotated[list[str] | None, typer.Option(metavar="SELECTOR", help="Leave these out.")] = None,
    dbt_status: Annotated[int, typer.Option(metavar="NUMBER", help="dbt's exit status: pass $?.")] = 0,
    results: Annotated[
        Path | None, typer.Option(help="dbt's run_results.json. The default is beside the manifest.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="When dbt started. Older results are refused.")
    ] = None,
    run_id: Annotated[
        str | None, typer.Option(help="The calling run, which may take the same results again.")
    ] = None,
    at: AtOption = None,
    start: FromOption = None,
    end: ToOption = None,
    verbose: VerboseOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """After dbt: take in its results, and check what it built. Exits 1 on bad data, else 2 if any broke."""
    from dw_core.workflows.checking.check_dbt_run import check_dbt_run

    project = open_project(context, config)
    reports = check_dbt_run(
        project,
        " ".join(tables),
        exclude=" ".join(exclude or ()),
        results=results,
        dbt_failed=dbt_status != 0,
        since=parse_time(since, project),
        run_id=run_id,
        at=parse_time(at, project),
        window=parse_window(start, end, project),
    )
    if not as_json:
        _show_imported(reports, verbose=verbose)
        if not reports:
            say("dbt built none of those tables, so nothing was checked.")
    conclude(reports, as_json=as_json, least_status=2 if dbt_status else 0)


def _show_imported(reports: list[Report], *, verbose: bool) -> None:
    """Print the tables that need attention, and count those that dbt skipped or that passed."""
    passed, shown = set(), set()
    skipped = []
    for report in reports:
        if not verbose and all(result.detail.startswith(DBT_SKIPPED) for result in report.results):
            skipped.append(report.table)
        elif verbose or report.incident or report.outcome != "pass":
            show_report(report, verbose=verbose)
            shown.add(report.table)
        else:
            passed.add(report.table)
    passed -= shown
    if skipped:
        say(f"dbt skipped {count(len(skipped), 'table')}: {some(skipped)}.", COLOURS["error"])
    if passed:
        noun = "other table" if shown or skipped else "table"
        say(f"{count(len(passed), noun)} passed.", "green")
