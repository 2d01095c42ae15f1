"""Take a manifest that looks like another target's for the environment's own: its schemas have moved."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import Person
from dw_core.approvals.reasons import require_reason
from dw_core.errors import Refused, Unreachable, WrongTarget, log_handled
from dw_core.runtime import acts
from dw_core.runtime.earlier_places import earlier_models
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.renames.acts import adoption, member_to_adopt, record_vote
from dw_core.runtime.renames.changes import changes_between
from dw_core.runtime.renames.follow import changes_since, save_models
from dw_core.runtime.renames.move import move_tables
from dw_core.runtime.target import (
    Target,
    known_in_scope,
    require_declared_schema,
    require_no_other_environment,
    require_own_target,
)


def adopt(project: Project, person: Person, reason: str, code: str | None = None) -> int:
    """Agree that every table's history and holds follow the manifest. Returns how many more must agree."""
    project = member_to_adopt(project)
    if project.has_warehouse and not project.store.scope(register=True).is_identified:
        raise Unreachable("The warehouse does not answer, so it cannot be told whose tables moved.")
    act, target = adoption(project)
    reason = require_reason(reason)
    key = require_declared_schema(project, target)
    with project.store.write() as connection:
        require_no_other_environment(project, connection, target)
        _require_something_to_adopt(project, connection, target)
        tally = acts.vote(connection, act, person, code, project.now())
        record_vote(project, connection, act, tally, reason, None)
        if not tally.needed:
            known = next(iter(known_in_scope(connection, key)), None)
            changes = changes_since(connection, known, target)
            if known is None:
                changes = changes_between(earlier_models(connection, target.models), {}, target.models, ())
            move_tables(project, connection, changes.renames)
            save_models(connection, key, target, changes, known)
    project.cached_catalog = None
    send_alerts(project)
    return tally.needed


def _require_something_to_adopt(project: Project, connection: Connection, target: Target) -> None:
    try:
        require_own_target(project, connection, target)
    except WrongTarget:
        log_handled()
        return
    raise Refused("The manifest is this environment's already, so there is nothing to adopt.")
