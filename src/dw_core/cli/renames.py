"""`dw rename`, `dw retire` and `dw adopt`."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.approvals.identity import Person
from dw_core.cli.options import AsOption, CodeOption, ConfigOption, open_project
from dw_core.cli.output import say
from dw_core.workflows.deciding import adopt as adopting
from dw_core.workflows.deciding import rename as renaming
from dw_core.workflows.deciding import retire as retiring

Reason = Annotated[str, typer.Option(help="Why. It goes in the audit trail.")]


def rename(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    name: AsOption,
    reason: Reason = "",
    code: CodeOption = None,
    config: ConfigOption = None,
) -> None:
    """Move a table's history, holds and open incident to its new name."""
    needed = renaming.rename(open_project(context, config), old, new, Person(name), reason, code)
    _report(needed, f"{old} is now {new}. Its history and holds have followed.")


def retire(
    context: typer.Context,
    table: Annotated[str, typer.Argument(metavar="TABLE")],
    name: AsOption,
    reason: Reason,
    code: CodeOption = None,
    config: ConfigOption = None,
) -> None:
    """Say that a table is gone for good. It leaves the status, and its own holds end."""
    needed = retiring.retire(open_project(context, config), table, Person(name), reason, code)
    _report(needed, f"{table} is retired.")


def adopt(
    context: typer.Context,
    name: AsOption,
    reason: Reason,
    code: CodeOption = None,
    config: ConfigOption = None,
) -> None:
    """Take dbt's present manifest for this environment's, after its schemas have really moved."""
    needed = adopting.adopt(open_project(context, config), Person(name), reason, code)
    _report(needed, "The manifest is adopted. Each table's history and holds have followed it.")


def _report(needed: int, done: str) -> None:
    if needed:
        say(f"Recorded. Nothing changes until {needed} more approver(s) agree.")
    else:
        say(done)
