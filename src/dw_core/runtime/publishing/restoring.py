"""The act of putting a published table's previous version back."""

from __future__ import annotations

from typing import NamedTuple

from dw_core.checks.publications import Release
from dw_core.errors import Refused
from dw_core.incidents.policy import approval_rules
from dw_core.lineage.published import PublishedTable
from dw_core.runtime.acts import Act
from dw_core.runtime.catalog import catalog_of, policy_for, resolve
from dw_core.runtime.project import Project
from dw_core.store.named_values import PUBLISHING
from dw_core.store.scope import stored_name

RESTORE = "restore"


class Restoration(NamedTuple):
    """What approvers agree to: that `release` is undone."""

    act: Act
    table: PublishedTable
    release: Release


def restoration_of(project: Project, name: str) -> Restoration:
    """Votes are for one publication, so none carries over to the next.

    Raises:
        Refused: There is no previous version.
    """
    table_id = resolve(project, name).id
    table, policy = catalog_of(project).published.by_id.get(table_id), policy_for(project, table_id)
    with project.store.read() as connection:
        record, stored = PUBLISHING.get(connection, table_id), stored_name(connection, table_id)
    if table is None or record is None or record.last is None:
        raise Refused(f"dw-gate has not published {table_id}, so it has no earlier version of it.")
    if record.last.restored_by:
        raise Refused(f"{table_id} has its previous version already, and only one is kept.")
    if record.last.previous is None:
        raise Refused(
            f"No copy was kept when {table_id} was last published. For the next time, set "
            "`keep_previous: true` under its `publish`."
        )
    act = Act(f"{RESTORE} {record.last.written} {stored}", f"{RESTORE} {table_id}", approval_rules(policy))
    return Restoration(act, table, record.last)
