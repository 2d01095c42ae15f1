"""`dw plan`: read a plan, pipe its diff or SQL, or amend it."""

from __future__ import annotations

import sys
from pathlib import Path
from textwrap import fill, indent
from typing import Annotated, Any

import typer

from dw_core.approvals.identity import Person
from dw_core.cli.common import ConfigOption, IncidentArgument, JsonOption, open_project, print_json, say
from dw_core.errors import DwError, Refused
from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Step
from dw_core.incidents.status import standing
from dw_core.runtime.ledger import get_incident
from dw_core.views.incident import incident_json

WIDTH = 100


def _printing(flag: str, text: str) -> Any:
    return typer.Option(flag, help=text, rich_help_panel="Print one part, for a pipe")


def _amending(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Amend, for a new approval")


Many = list[str] | None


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
    drop: Annotated[Many, _amending("--drop", "STEP", "Take a step out.")] = None,
    add: Annotated[Many, _amending("--add", "TABLE", "Rebuild this too, and what reads it.")] = None,
    skip: Annotated[Many, _amending("--skip", "TABLE", "Leave this out of the rebuild.")] = None,
    full: Annotated[Many, _amending("--full-refresh", "TABLE", "Refresh this fully.")] = None,
    not_full: Annotated[Many, _amending("--no-full-refresh", "TABLE", "Give this an ordinary run.")] = None,
    reset: Annotated[bool, _amending("--reset", None, "Drop all amendments, and plan afresh.")] = False,
    reason: Annotated[str | None, _amending("--reason", "TEXT", "Why. It goes on the record.")] = None,
    digest: Annotated[
        str | None, _amending("--plan", "DIGEST", "Refuse if the plan is not this one.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show an incident's repair plan, print its diff or SQL, or amend it."""
    if diff + sql + undo + as_json > 1:
        raise Refused("Choose one of --diff, --sql, --undo and --json.")
    project = open_project(context, config)
    lists = {"drop": drop, "add": add, "skip": skip, "full_refresh": full, "no_full_refresh": not_full}
    changes: dict[str, Any] = {key: value for key, value in lists.items() if value}
    changes |= {} if pull_request is None else {"pull_request": pull_request}
    changes |= {} if attach is None else {"diff": _read(attach)}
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

        act = reset_plan if reset else amend_plan
        found = act(project, incident, Person(name), reason=reason, plan=digest, **changes)
    if diff or sql or undo:
        _pipe(found, "diff" if diff else "sql" if sql else "undo")
    elif as_json:
        document = incident_json(found)
        print_json({"incident": found.id, **document["plan"], "waiting_steps": document["waiting_steps"]})
    else:
        _show(found)


def _read(file: str) -> str:
    try:
        return (sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise DwError(
            f"Cannot read {file}: {error.strerror}. Write the diff with `git diff > FILE`."
        ) from None
    except UnicodeDecodeError:
        raise DwError(f"{file} is not UTF-8. Write it with `git diff --output FILE`.") from None


def _pipe(incident: Incident, part: str) -> None:
    steps = incident.plan.steps
    if part == "undo":
        texts = [step.undo for step in steps if step.undo and step.kind != "diff"]
    else:
        texts = [step.body for step in steps if step.kind == ("diff" if part == "diff" else "cleanup")]
    if not texts:
        what = "diff" if part == "diff" else "cleanup"
        raise Refused(f"The plan of {incident.id} has no {what}. Read it with `dw plan {incident.id}`.")
    # As bytes, since git needs the line endings and the encoding exactly.
    sys.stdout.flush()
    sys.stdout.buffer.write("\n".join(texts).encode())


def _show(incident: Incident) -> None:
    plan = incident.plan
    say(f"{incident.id}  plan {plan.digest}", bold=True)
    say(standing(incident))
    if plan.proposers:
        say(f"Amended by {', '.join(dict.fromkeys(person.name for person in plan.proposers))}.")
        free = [name for name in incident.approvers if not any(p.is_among((name,)) for p in plan.proposers)]
        short = incident.approvers and len(free) < incident.policy.required_approvals
        if short and incident.awaits_decision and not incident.policy.allow_self_approval:
            _wrapped(
                "Whoever amends a plan cannot approve it, and too few approvers are left. "
                f"Run `dw plan {incident.id} --reset --as NAME`, and have someone else amend it.",
                "yellow",
            )
    for step in plan.steps:
        _show_step(incident, step)
    say(f"\nRebuild {f'with {plan.target}' if plan.target else 'by hand'}", bold=True)
    _wrapped(", ".join(plan.tables) or "Nothing.")
    if plan.select:
        flag = " --full-refresh" if plan.full_refresh else ""
        say(f"  dbt build --select {' '.join(plan.select)}{flag}")
    for warning in plan.warnings:
        _wrapped(f"Warning: {warning}", "yellow")
    say("\nThen repeat", bold=True)
    for table in dict.fromkeys(recheck.table for recheck in plan.checks):
        _wrapped(f"{table}: {', '.join(recheck.check for recheck in plan.checks if recheck.table == table)}")


def _show_step(incident: Incident, step: Step) -> None:
    waiting = step in incident.waiting_steps
    state = "not waited for" if not step.blocking else "done"
    if waiting:
        state = "not seen to be done" if incident.closed else "the rebuild waits for it"
    say(
        f"\nStep {step.id}{f' for {names}' if (names := ', '.join(step.owners)) else ''} ({state})", bold=True
    )
    _wrapped(step.text)
    for line in filter(None, (step.link, step.body, step.query)):
        say("\n" + indent(line.replace("\r\n", "\n").rstrip("\n"), "    "))
    hints = {
        "diff": f"To apply it, in the dbt project: dw plan {incident.id} --diff | git apply",
        "cleanup": f"The SQL: dw plan {incident.id} --sql. Its undo: dw plan {incident.id} --undo",
    }
    if step.kind in hints:
        say(f"\n  {hints[step.kind]}")
    if waiting and not incident.closed:
        say(f"  If it is done unseen, or mended another way: dw done {incident.id} {step.id} --as NAME")


def _wrapped(text: str, colour: str | None = None) -> None:
    say(
        fill(
            text,
            WIDTH,
            initial_indent="  ",
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        ),
        colour,
    )
