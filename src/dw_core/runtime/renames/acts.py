"""Renaming, retiring and adopting, as acts that approvers agree to. Each can end or weaken a hold."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlalchemy.engine import Connection

from dw_core.approvals.rules import ApprovalRules
from dw_core.errors import (
    AmbiguousName,
    ConfigError,
    Refused,
    UnknownName,
    WrongTarget,
    did_you_mean,
    logged_and_ignored,
)
from dw_core.incidents.policy import approval_rules
from dw_core.incidents.records import Event
from dw_core.lineage.graph import Node
from dw_core.names import DEFAULT_WAREHOUSE, table_id
from dw_core.runtime import acts
from dw_core.runtime.catalog import catalog_of, manifest_outline, policy_for, resolve
from dw_core.runtime.ledger import refreshed
from dw_core.runtime.members.names import locate
from dw_core.runtime.project import Project
from dw_core.runtime.renames.changes import Rename, name_in_dbt
from dw_core.runtime.renames.follow import follow_renames
from dw_core.runtime.target import Target
from dw_core.store import audit, holds, incidents, known_models, runs, tables
from dw_core.store.known_models import KnownModel
from dw_core.store.scope import scope_of

ADOPT = "adopt"


@dataclass(frozen=True)
class Former:
    """A table that the store knows, and that dbt does not build."""

    model: KnownModel
    unique_id: str = ""
    """What dbt called it, if it is one of dbt's models that are gone."""


def renaming(project: Project, old: str, new: str) -> tuple[acts.Act, Rename]:
    """The act that says that `new` is `old` under another name."""
    former, node = find_former(project, old), resolve(project, new)
    if node.relation is None:
        raise Refused(f"{node.id} is not a table in the warehouse. Name the table that replaces {old}.")
    if node.id == former.model.table:
        raise Refused(f"Both names are {node.id}. Give the old name, and then the new one.")
    with project.store.read() as connection:
        if not former.unique_id and former.model.table not in dict(runs.sources(connection)):
            raise Refused(f"{former.model.table} has no history to move. It may have moved: see `dw audit`.")
    successor = KnownModel(node.id, node.relation, "", node.selector)
    act = _act(project, f"rename {former.model.table} {node.id}", _rules(project, former.model.table, node))
    return act, Rename(former.model, successor, former.unique_id, node.unique_id or "")


def retirement(project: Project, name: str) -> tuple[acts.Act, str]:
    """The act that says that a table is gone for good, and the table's id."""
    table = find_former(project, name).model.table
    return _act(project, f"retire {table}", _rules(project, table)), table


def adoption(project: Project) -> tuple[acts.Act, Target]:
    """The act that takes the present manifest for the environment's own. Its votes are for that one alone."""
    outline = manifest_outline(project)
    if outline is None:
        raise ConfigError("There is no manifest to adopt. Add `dbt: {manifest: target/manifest.json}`.")
    target = Target.of(outline)
    act = _act(project, ADOPT, acts.resumption(project).rules)
    return replace(act, key=f"{act.key} {target.digest}"), target


def act_called(project: Project, words: str) -> acts.Act | None:
    """The act for the words of its command, such as `retire orders`. None if they are not one of these."""
    match words.split():
        case ["adopt"]:
            return adoption(member_to_adopt(project))[0]
        case ["retire", table]:
            return retirement(*locate(project, table))[0]
        case ["rename", old, new]:
            return renaming(*locate_renamed(project, old, new))[0]
    return None


def locate_renamed(project: Project, old: str, new: str) -> tuple[Project, str, str]:
    """The member that has the new name, and both names without their prefix."""
    (before, old), (member, new) = locate(project, old), locate(project, new)
    if project.members and before not in member.same_warehouse:
        raise Refused("A table's history stays in its warehouse. Give both names the same prefix.")
    return member, old, new


def member_to_adopt(project: Project) -> Project:
    """The first member whose manifest is taken for another target's, else the default."""
    for member in project.members.values():
        try:
            with logged_and_ignored(ConfigError):
                catalog_of(member)
        except WrongTarget:
            return member
    return project.members.get(DEFAULT_WAREHOUSE, project)


def find_former(project: Project, name: str) -> Former:
    """The table that had this name. The warehouse is not asked, as it may have been dropped."""
    follow_renames(project)
    catalog = catalog_of(project)
    with project.store.read() as connection:
        known = {hold.table: hold.table for hold in holds.on(connection, None)} | tables.relations(connection)
        gone = catalog.succession.again(connection).changes.gone if catalog.succession else {}
    candidates = {table: Former(KnownModel(table, relation, "", None)) for table, relation in known.items()}
    for unique_id, found in gone.items():
        candidates[found.model.table] = Former(found.model, unique_id)
    for node in catalog.graph.nodes.values():
        if node.unique_id:
            candidates.pop(node.id, None)

    wanted = table_id(name, catalog.graph.home)
    matches = [former for former in candidates.values() if wanted in _names_of(former)]
    if len(matches) > 1:
        choices = " or ".join(sorted(former.model.table for former in matches))
        raise AmbiguousName(f'"{name}" could be {choices}. Use one of those names.')
    if matches:
        return matches[0]
    if (present := catalog.graph.get(name)) and present.unique_id:
        raise Refused(f"{present.id} is still in dbt's manifest. Remove it from dbt, and run `dbt parse`.")
    hint = did_you_mean(name, candidates) or " `dw status` lists those that it has."
    raise UnknownName(f'The store has no table "{name}".{hint}')


def is_listed(project: Project, table: str) -> bool:
    """Whether `tables` in dw.yml has an entry for it, and not for a model that has its name in dbt."""
    graph, names = catalog_of(project).graph, (table, table.rpartition(".")[2])
    return any(key.lower() in names and graph.find(key).id in names for key in project.config.tables)


def settle(project: Project, connection: Connection, table: str) -> None:
    """Stop asking what became of a table that is gone from dbt."""
    succession = project.cached_catalog and project.cached_catalog.succession
    if succession and succession.known:
        known_models.forget_gone(connection, succession.known.key, succession.known.scope, table)


def record_vote(
    project: Project, connection: Connection, act: acts.Act, tally: acts.Tally, reason: str, table: str | None
) -> None:
    """Put a vote on the audit trail. The last one is the record that the act was carried out."""
    voter, verb = tally.voter, act.subject.split()[0]
    text = f"{voter.name} ({voter.identity}) agreed to {act.subject}{': ' + reason if reason else '.'}"
    data = {"domain": act.rules.domain, "identity": voter.identity.value, "reason": reason}
    if table:
        data["table"] = table
    kind = f"{verb}_vote" if tally.needed else f"{verb}_agreed"
    audit.append(connection, Event(kind, project.now(), voter.name, text + tally.remainder, data=data))


def _names_of(former: Former) -> set[str]:
    table, unique_id = former.model.table, former.unique_id.lower()
    return {table, table.rpartition(".")[2], unique_id, name_in_dbt(unique_id)}


def _act(project: Project, subject: str, rules: ApprovalRules) -> acts.Act:
    with project.store.read() as connection:
        return acts.Act(f"{subject} {scope_of(connection).number}", subject, rules)


def _rules(project: Project, table: str, successor: Node | None = None) -> ApprovalRules:
    """An incident's own rules come first: the table's entry in dw.yml may have gone with the table."""
    with project.store.read() as connection:
        touching = incidents.find(connection, touching=[table])
    failing = [incident for incident in touching if table in incident.tables]
    if holding := failing or [incident for incident in touching if incident.holding]:
        return approval_rules(refreshed(project, holding[0]).policy)
    if successor and table not in catalog_of(project).settings:
        table = successor.id
    return approval_rules(policy_for(project, table))
