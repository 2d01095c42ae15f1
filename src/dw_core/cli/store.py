"""`dw store`."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.cli.options import ConfigOption, open_project
from dw_core.cli.output import say, section
from dw_core.config.load import load_config
from dw_core.runtime.project import Project
from dw_core.words import count
from dw_core.workflows.operating.copy_store import copy_store
from dw_core.workflows.operating.pin_store import pin_store

store = typer.Typer(no_args_is_help=True, help="Pin the store, or move it from SQLite to Postgres.")


@store.command()
def pin(
    context: typer.Context,
    url: Annotated[
        str | None,
        typer.Option("--store", metavar="URL", help="The store, if an orchestrator names it and not dw.yml."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Write the store's id into dw.yml. Any other store, or none, is then "cannot tell"."""
    _, document, _ = load_config(config or context.obj, {})  # With --store alone, no file would be needed.
    with Project.load(document.path, store=url) as project:
        pinned = pin_store(project)
    say(f"Pinned {pinned.id} in {document.path}.", "green")
    say(f"It is at {pinned.place}, and has {count(pinned.events, 'audit event')}.")
    if project.store_is_local:
        say("Checkouts that lack this file will not work with this dw.yml.", "yellow")


@store.command()
def copy(
    context: typer.Context,
    target: Annotated[
        str,
        typer.Argument(metavar="URL", help="An empty Postgres database. PGPASSWORD may give the password."),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Copy and verify, then undo it all.")] = False,
    allow_altered: Annotated[
        bool, typer.Option("--allow-altered", help="Copy a store that fails `dw audit --verify`, as it is.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Move the SQLite store to Postgres, verify the copy, and take the file out of use."""
    project = open_project(context, config)
    copied = copy_store(project, target, dry_run=dry_run, allow_altered=allow_altered)
    rows = count(sum(copied.rows.values()), "row")
    say(f"{'Would copy' if dry_run else 'Copied'} {rows} to {copied.place}.", "green", bold=True)
    say(
        f"The same in both: every row of {count(len(copied.rows), 'table')}, "
        f"the chain of {count(copied.events, 'audit event')}, and {count(copied.receipts, 'receipt file')}."
    )
    section("Altered before the copy, and copied as it was", copied.alterations)
    section("Files that verify against neither store", map(str, copied.other_files))
    if dry_run:
        say("\nNothing was changed.")
        return
    say(f"\n{project.store.place} is out of use, and gates that still read it do not open.")
    say("Set `store` to the new URL for every process.")
    pin = project.config.store_pin
    if pin is None or pin.only_at:
        say("Then run `dw store pin`.")
