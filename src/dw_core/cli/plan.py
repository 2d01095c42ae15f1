"""`dw plan`: read a plan, pipe its diff or SQL, or amend it."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from dw_core.approvals.identity import Person
from dw_core.cli.options import ConfigOption, IncidentArgument, JsonOption, open_project
from dw_core.cli.output import code_lines, print_json, say_lines
from dw_core.cli.plan_text import show_plan
from dw_core.errors import DwError, Refused
from dw_core.incidents.incident import Incident
from dw_core.runtime.ledger import get_incident
from dw_core.views.plan import incident_plan_json


def _printing(flag: str, text: str) -> Any:
    return typer.Option(flag, help=text, rich_help_panel="Print one part, for a pipe")


def _amending(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Amend, for a new approval")


Repeated = list[str] | None


def plan(
    context: typer.Context,
    incident: IncidentArgument,
    diff: Annotated[bool, _printing("--diff", "The diff, for `git apply` in the dbt project.")] = False,
    sql: Annotated[bool, _printing("--sql", "The cleanup SQL.")] = False,
    undo: Annotated[bool, _printing("--undo", "The SQL that undoes the cleanup.")] = False,
    name: Annotated[str | None, _amending("--as", "NAME", "Your name.")] = None,
    attach: Annotated[
        str | None, _amending("--attach", "FILE", "Your own diff. `-` reads the input.")
    ] = None,
    pull_request: Annotated[str | None, _amending("--pull-request", "URL", "Your own pull request.")] = None,
    drop: Annotated[Repeated, _amending("--drop", "STEP", "Take a step out.")] = None,
    add: Annotated[Repeated, _amending("--add", "TABLE", "Rebuild this too, and what reads it.")] = None,
    skip: Annotated[Repeated, _amending("--skip", "TABLE", "Leave this out of the rebuild.")] = None,
    full: Annotated[Repeated, _amending("--full-refresh", "TABLE", "Refresh this fully.")] = None,
    not_full: Annotated[
        Repeated, _amending("--no-full-refresh", "TABLE", "Give this an ordinary run.")
    ] = None,
    reset: Annotated[bool, _amending("--reset", None, "Drop all amendments, and plan afresh.")] = False,
    reason: Annotated[str | None, _amending("--reason", "TEXT", "Why. It goes on the record.")] = None,
    digest: Annotated[
        str | None, _amending("--plan", "DIGEST", "Refuse if the plan is not this one.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show an incident's repair plan, print its diff or SQL, or amend it."""
    if [diff, sql, undo, as_json].count(True) > 1:
        raise Refused("Choose one of --diff, --sql, --undo and --json.")
    project = open_project(context, config)
    lists = {"drop": drop, "add": add, "skip": skip, "full_refresh": full, "no_full_refresh": not_full}
    changes: dict[str, Any] = {key: value for key, value in lists.items() if value}
    if pull_request is not None:
        changes["pull_request"] = pull_request
    if attach is not None:
        changes["diff"] = _read_diff(attach)
    if reset and changes:
        raise Refused("--reset goes alone. Amend the plan afterwards.")
    if name is None and (changes or reset or reason):
        raise Refused("An amendment needs your name. Add --as NAME.")
    if name is None:
        found = get_incident(project, incident)
        if digest and digest.strip().lower() != found.plan.digest:
            raise Refused(f"{found.id}'s plan is {found.plan.digest}, not {digest}. Read it again.")
    else:
        from dw_core.workflows.deciding.amend import amend_plan, reset_plan

        workflow = reset_plan if reset else amend_plan
        found = workflow(project, incident, Person(name), reason=reason, plan=digest, **changes)
    steps = found.plan.steps
    if diff:
        _pipe(found, "diff", [step.body for step in steps if step.kind == "diff"])
    elif sql:
        _pipe(found, "cleanup", [step.body for step in steps if step.kind == "cleanup"])
    elif undo:
        _pipe(found, "cleanup", [step.undo for step in steps if step.undo and step.kind != "diff"])
    elif as_json:
        print_json(incident_plan_json(found))
    else:
        show_plan(found)


def _read_diff(file: str) -> str:
    """Read a file, or standard input for `-`, with its line endings as they are."""
    try:
        content = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
        return content.decode("utf-8-sig")
    except OSError as error:
        raise DwError(
            f"Cannot read {file}: {error.strerror}. Write the diff with `git diff > FILE`."
        ) from None
    except UnicodeDecodeError:
        raise DwError(f"{file} is not UTF-8. Write it with `git diff --output FILE`.") from None


def _pipe(incident: Incident, what: str, texts: list[str]) -> None:
    """Write one part of the plan, and nothing else, for another program to read."""
    if not texts:
        raise Refused(f"The plan of {incident.id} has no {what}. Read it with `dw plan {incident.id}`.")
    if sys.stdout.isatty():
        say_lines(code_lines("\n".join(texts)))
        return
    # As bytes, since git needs the line endings and the encoding exactly.
    sys.stdout.flush()
    sys.stdout.buffer.write("\n".join(texts).encode())
