"""Personal codes: proof of who is deciding, where nobody is signed in."""

from __future__ import annotations

import hashlib
import hmac
import re
import secrets
from datetime import timedelta

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import Identity, Person
from dw_core.errors import ConfigError, Refused, Unreachable
from dw_core.incidents.decisions import authorise_for, require_person, require_unfinished
from dw_core.incidents.incident import Incident, with_event
from dw_core.incidents.status import standing
from dw_core.notify.message import Undelivered
from dw_core.runtime.ledger import update_incident
from dw_core.runtime.project import Project
from dw_core.store import facts

VALID_FOR = timedelta(hours=24)
# Sixteen of these are over 78 bits: too many to guess, or to recover from the stored hash.
_ALPHABET = "ABCDEFGHJKMNPQRSTVWXYZ23456789"


def send_code(project: Project, incident: str, name: str) -> None:
    """Email an approver a code for one decision on the incident's present plan. It replaces their last."""
    from dw_core.notify import mail

    person, smtp = Person(name, Identity.PERSONAL_CODE), project.config.alerts.smtp
    contact = next((c for known, c in project.config.people.items() if person.is_among((known,))), None)
    code = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(4))

    def rule(connection: Connection, found: Incident) -> Incident:
        require_unfinished(found)
        authorise_for(found, "release", person)  # The decision that the most people have a say in.
        now = project.now()
        stored = {"hash": _hash(found, person, code), "until": (now + VALID_FOR).timestamp()}
        facts.put(connection, _fact(found, person), stored)
        return with_event(found, "code_issued", now, f"A personal code was issued to {person.name}.")

    if smtp is None or contact is None:
        raise ConfigError(
            f"A code goes by email. Set `alerts.smtp` and `people.{person.name}.email` in dw.yml."
        )
    found = update_incident(project, incident, rule)
    body = (
        f"{found.id}: {', '.join(found.tables)}. {standing(found)}\n\nYour code: {code}\n\n"
        f"It is good for one decision on plan {found.plan.digest}, for 24 hours. For example:\n\n"
        f"    dw approve {found.id} --as {person.name} --code {code}\n\n"
        "Whoever has it can decide in your name. If you did not ask for it, ignore this message.\n"
    )
    try:
        if not mail.post(smtp, mail.letter(smtp, [contact.email], f"Your code for {found.id}", body)):
            raise Undelivered("the mail server refused the message for its size")
    except Undelivered as failure:
        raise Unreachable(f"The code was not sent: {failure}. Check `alerts.smtp`, and ask again.") from None


def spend_code(
    project: Project, connection: Connection, incident: Incident, person: Person, code: str
) -> Person:
    """The person, now proven. Runs in the decision's transaction, so a refused decision spends nothing."""
    require_person(person, incident.policy.services)
    stored = facts.get(connection, _fact(incident, person))
    valid = stored and project.now().timestamp() < stored["until"]
    if not valid or not hmac.compare_digest(stored["hash"], _hash(incident, person, code)):
        raise Refused(
            "That code is wrong, used, expired or for an earlier plan. "
            f"Get a new one with `dw code {incident.id} --as {person.name}`."
        )
    facts.put(connection, _fact(incident, person), None)
    return Person(person.name, Identity.PERSONAL_CODE)


def _fact(incident: Incident, person: Person) -> str:
    return f"code {incident.id} {person.name.casefold()}"


def _hash(incident: Incident, person: Person, code: str) -> str:
    typed = re.sub(r"[^A-Z0-9]", "", code.upper())
    return hashlib.sha256(f"{_fact(incident, person)} {incident.plan.digest} {typed}".encode()).hexdigest()
