"""`dw import-consumers`."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.cli.options import ConfigOption, JsonOption, open_project
from dw_core.cli.output import print_json, say, section
from dw_core.consumers.changes import Change
from dw_core.consumers.report import ToolImport
from dw_core.words import count, some
from dw_core.workflows.operating.import_consumers import import_consumers as run_import


def import_consumers(
    context: typer.Context,
    tools: Annotated[
        list[str] | None, typer.Argument(help="lightdash, domino or hex. The default is all in dw.yml.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    allow_removals: Annotated[
        bool,
        typer.Option("--allow-removals", help="Believe a list that has halved, or that has new settings."),
    ] = False,
    json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Read consumers from Lightdash, Domino and Hex. Exits 0 if complete, 1 if partial, 2 if it failed."""
    project = open_project(context, config)
    done = run_import(project, *map(str.lower, tools or ()), dry_run=dry_run, allow_removals=allow_removals)
    if json:
        print_json(done.to_json())
    else:
        for position, tool in enumerate(done.tools):
            if position:
                say()
            _show(tool)
        if dry_run:
            say("\nThis was a dry run, so nothing was stored.")
    if not done.complete:
        raise typer.Exit(2 if all(tool.status == "failed" for tool in done.tools) else 1)


def _show(done: ToolImport) -> None:
    by_action = {
        action: [change for change in done.changes if change.action == action]
        for action in ("added", "changed", "removed")
    }
    counts = ", ".join(f"{len(changes):,} {action}" for action, changes in by_action.items())
    summary = f"{done.tool}: {done.status}, {count(done.consumers, 'consumer')} ({counts})"
    say(summary, "red" if done.problems else None, bold=True)
    for action, changes in by_action.items():
        section(action.capitalize(), map(_line, changes))
    unmatched = (f"{table}, read by {some(names)}" for table, names in done.unmatched.items())
    section("Tables that are not in dbt or dw.yml, and were never checked", unmatched)
    section("Without a gate, as none of their tables is known", done.left_out)
    section("May read more", (f"{name}: {' '.join(reasons)}" for name, reasons in done.gaps.items()))
    section("Nothing was removed, because", done.problems)


def _line(change: Change) -> str:
    consumer = change.consumer
    line = f"{consumer.name} ({consumer.kind})"
    if change.action == "added" and consumer.reads:
        return f"{line} reads {some(list(consumer.reads))}"
    return f"{line} {', '.join(change.details)}"
