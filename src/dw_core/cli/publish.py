"""`dw publish` and `dw restore`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import typer

from dw_core.approvals.identity import Person
from dw_core.cli.check import AtOption, FromOption, ToOption, show_report
from dw_core.cli.options import (
    AsOption,
    CodeOption,
    ConfigOption,
    JsonOption,
    open_project,
    parse_time,
    parse_window,
)
from dw_core.cli.output import print_json, say, say_lines
from dw_core.runtime.unchecked import Asked
from dw_core.views.publication import Publication
from dw_core.workflows.publishing.publish import publish_selected


def publish(
    context: typer.Context,
    tables: Annotated[
        list[str], typer.Argument(metavar="TABLE...", help="Published tables, dbt names, or selectors.")
    ],
    exclude: Annotated[list[str] | None, typer.Option(metavar="SELECTOR", help="Leave these out.")] = None,
    at: AtOption = None,
    start: FromOption = None,
    end: ToOption = None,
    each: Annotated[
        bool, typer.Option("--each", help="Publish those that pass, and not all or none.")
    ] = False,
    run_id: Annotated[str | None, typer.Option(help="The calling run, if it may be a rebuild.")] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Check candidates and publish them. Exits 1 if they are kept back, 2 if it cannot tell or write."""
    project = open_project(context, config)
    asked = Asked(tables, exclude or (), parse_time(at, project), parse_window(start, end, project))
    publications = publish_selected(project, asked, run_id, together=not each)
    if as_json:
        print_json({"publications": [publication.to_json() for publication in publications]})
    else:
        show_publications(publications)
    statuses = {publication.status for publication in publications}
    if "kept_back" in statuses:
        raise typer.Exit(1)
    raise typer.Exit(2 if "error" in statuses else 0)


def show_publications(publications: Sequence[Publication]) -> None:
    """Print each one's checks, and what became of it."""
    for publication in publications:
        for report in publication.reports:
            show_report(report)
        say_lines(publication.summary.split("\n"), "green" if publication.status == "published" else "red")


def restore(
    context: typer.Context,
    table: Annotated[str, typer.Argument(metavar="TABLE")],
    name: AsOption,
    reason: Annotated[str, typer.Option(help="Why. It goes in the audit trail.")],
    code: CodeOption = None,
    config: ConfigOption = None,
) -> None:
    """Put back a published table's previous version, and hold the table until it is repaired."""
    from dw_core.workflows.publishing import restore as workflow

    outcome = workflow.restore(open_project(context, config), table, Person(name), reason, code)
    if isinstance(outcome, int):
        say(f"Recorded. {table} stays as it is until {outcome} more approver(s) agree.")
    else:
        say(f"{table} has its previous version again. Nothing more is published until {outcome.id} ends.")
