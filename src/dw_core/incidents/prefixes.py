"""An incident as another warehouse of the project names its tables. That copy is never stored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from dw_core.incidents.incident import Incident
from dw_core.incidents.renaming import with_ids


def with_prefixes(incident: Incident, translate: Callable[[str], str]) -> Incident:
    """The incident with each id translated. The plan's digest and the ids of failed checks stay the same."""
    plan = incident.plan
    ids = {*incident.tables, *plan.tables, *(settled.failure.table for settled in incident.settled)}
    ids.update(node.id for node in incident.impact if not node.consumer)
    ids.update(note.table for note in incident.notes)
    ids.update(table for rebuild in incident.rebuilds for table in rebuild.tables)
    if incident.diagnosis:
        ids.update(finding.table for finding in incident.diagnosis.findings)
    new_ids = {table: translate(table) for table in ids if "." in table}

    impact = []
    for node in incident.impact:
        impact.append(replace(node, id=translate(node.id), parents=tuple(map(translate, node.parents))))
    return replace(
        incident,
        impact=tuple(impact),
        failures=tuple(replace(failure, table=translate(failure.table)) for failure in incident.failures),
        plan=replace(plan, tables=tuple(map(translate, plan.tables)), checks=with_ids(plan.checks, new_ids)),
        rebuilds=tuple(
            replace(each, tables=tuple(map(translate, each.tables))) for each in incident.rebuilds
        ),
        diagnosis=with_ids(incident.diagnosis, new_ids),
        notes=with_ids(incident.notes, new_ids),
        verifications=with_ids(incident.verifications, new_ids),
        settled=with_ids(incident.settled, new_ids),
    )
