"""Who may decide on a wave, when, and what their personal code is tied to."""

from __future__ import annotations

from dw_core.approvals.codes import CodeScope
from dw_core.approvals.identity import Person
from dw_core.approvals.rules import authorise, is_approver
from dw_core.errors import Refused
from dw_core.migration.definition import Definition
from dw_core.migration.standing import Standing
from dw_core.migration.wording import next_step
from dw_core.runtime.project import Project


def require_ready(standing: Standing) -> None:
    """Refuse unless parity holds, the earlier waves are closed, and this one is not."""
    if standing.state == "closed":
        raise Refused(f"{standing.title.capitalize()} is closed already. {next_step(standing)}")
    if standing.state != "ready":
        raise Refused(f"{standing.title.capitalize()} cannot be signed off yet. {next_step(standing)}")


def authorise_for(standing: Standing, person: Person) -> None:
    """Refuse anyone without a say in one of its domains, or without the proof that each of theirs asks."""
    escalated = standing.request.request.expired
    own = [rules for rules in standing.rules if is_approver(person, rules, escalated=escalated)]
    if not own:
        raise Refused(
            f"{person.name} is not an approver of {standing.title}. Ask {' or '.join(standing.approvers)}."
        )
    for rules in own:
        try:
            authorise(person, rules, escalated=escalated)
        except Refused:
            if rules.allow_self_asserted or person.is_among(rules.services):
                raise
            raise Refused(
                f"The domain {rules.domain} takes no self-asserted names. Get a personal code with "
                f"`dw code {code_scope(standing, person).record} --as {person.name}` and pass it with --code."
            ) from None


def code_scope(standing: Standing, person: Person) -> CodeScope:
    """A code is for one person, one wave and the results that it had when the code was sent."""
    return CodeScope(f'"migrate {standing.migration.name}"', standing.digest, person)


def wave_to_sign(project: Project, name: str, person: Person) -> Standing:
    """The migration's next wave, if it is ready and the person has a say."""
    definition = Definition(project, name)
    migration = definition.stored()
    standing = Standing(
        migration, migration.next_wave or migration.waves[-1], definition.conditions(migration)
    )
    require_ready(standing)
    authorise_for(standing, person)
    return standing
