"""A plan in full, as `dw plan` prints it for a person."""

from __future__ import annotations

from textwrap import wrap

from dw_core.approvals.identity import is_provider_group
from dw_core.cli.output import code_lines, query_lines, say, say_lines
from dw_core.dbt.event_times import event_time_args, joined_windows
from dw_core.incidents.incident import Incident
from dw_core.incidents.many_windows import failed_windows
from dw_core.incidents.plan import Plan, Step
from dw_core.incidents.status import standing
from dw_core.inert import inert

WIDTH = 100


def show_plan(incident: Incident) -> None:
    """Print who shaped the plan, its steps, its rebuild and the checks that follow."""
    plan = incident.plan
    say(f"{incident.id}  plan {plan.digest}", bold=True)
    say(standing(incident))
    if plan.proposers:
        _show_proposers(incident)
    for step in plan.steps:
        _show_step(incident, step)
    _show_rebuild(incident)
    _show_rechecks(plan)


def _show_proposers(incident: Incident) -> None:
    names = []
    for person in incident.plan.proposers:
        if person.name not in names:
            names.append(person.name)
    say(f"Amended by {', '.join(names)}.")
    if _too_few_may_approve(incident):
        _say_wrapped(
            "Whoever amends a plan cannot approve it, and too few approvers are left. "
            f"Run `dw plan {incident.id} --reset --as NAME`, and have someone else amend it.",
            "yellow",
        )


def _too_few_may_approve(incident: Incident) -> bool:
    """Whether so many approvers have amended the plan that the others cannot make up the number."""
    if not incident.approvers or not incident.awaits_decision or incident.policy.allow_self_approval:
        return False
    if any(map(is_provider_group, incident.approvers)):  # Its size is not known.
        return False
    others = [name for name in incident.approvers if not _has_amended(incident.plan, name)]
    return len(others) < incident.policy.required_approvals


def _has_amended(plan: Plan, name: str) -> bool:
    return any(person.is_among((name,)) for person in plan.proposers)


def _show_step(incident: Incident, step: Step) -> None:
    heading = f"Step {step.id}"
    owners = ", ".join(step.owners)
    if owners:
        heading += f" for {owners}"
    say(f"\n{heading} ({_progress_of(incident, step)})", bold=True)
    _say_wrapped(step.text)
    for lines in ([step.link or ""], code_lines(step.body), query_lines(step.query or "")):
        if any(lines):
            say()
            say_lines(f"    {line}" if line.strip() else line for line in lines)
    if step.kind == "diff":
        say(f"\n  To apply it, in the dbt project: dw plan {incident.id} --diff | git apply")
    elif step.kind == "cleanup":
        say(f"\n  The SQL: dw plan {incident.id} --sql. Its undo: dw plan {incident.id} --undo")
    if step in incident.waiting_steps and not incident.closed:
        say(f"  If it is done unseen, or mended another way: dw done {incident.id} {step.id} --as NAME")


def _progress_of(incident: Incident, step: Step) -> str:
    if not step.blocking:
        return "not waited for"
    if step not in incident.waiting_steps:
        return "done"
    if incident.closed:
        return "not seen to be done"
    return "the rebuild waits for it"


def _show_rebuild(incident: Incident) -> None:
    plan = incident.plan
    how = f"with {plan.target}" if plan.target else "by hand"
    say(f"\nRebuild {how}", bold=True)
    _say_wrapped(", ".join(plan.tables) or "Nothing.")
    if plan.select:
        for options in _dbt_options(incident):
            say(f"  dbt build --select {' '.join(plan.select)}{options}")
    for warning in plan.warnings:
        _say_wrapped(f"Warning: {warning}", "yellow")


def _dbt_options(incident: Incident) -> list[str]:
    """What follows the selection, for each time that dbt must run."""
    if incident.plan.full_refresh:
        return [" --full-refresh"]
    if not incident.plan.microbatch:
        return [""]
    options = []
    for stretch in joined_windows(failed_windows(incident.failures)):
        options.append(" ".join(["", *event_time_args([stretch])]))
    if not all(failure.window for failure in incident.failures):
        options.append("")
    return options


def _show_rechecks(plan: Plan) -> None:
    checks_by_table: dict[str, list[str]] = {}
    for recheck in plan.checks:
        checks_by_table.setdefault(recheck.table, []).append(recheck.check)
    say("\nThen repeat", bold=True)
    for table, checks in checks_by_table.items():
        _say_wrapped(f"{table}: {', '.join(checks)}")


def _say_wrapped(text: str, colour: str | None = None) -> None:
    """Print an indented paragraph. Names are never split, so that they can be copied."""
    lines = wrap(
        inert(text),
        WIDTH,
        initial_indent="  ",
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    say_lines(lines, colour)
