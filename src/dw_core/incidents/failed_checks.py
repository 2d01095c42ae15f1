"""An incident's failed checks, one by one, so that a decision can be about some of them."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from dw_core.checks.results import Result
from dw_core.errors import Refused
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Failure
from dw_core.names import split_prefix


@dataclass(frozen=True)
class NamedCheck:
    """A check that failed on some rows of a table, and the short id by which a person picks it."""

    id: str
    failure: Failure
    result: Result


def check_id(failure: Failure, result: Result) -> str:
    """The same for as long as this failure lasts, and another if it is decided and then comes back."""
    filter_ = (failure.settings or {}).get("filter")
    identity = split_prefix(failure.table)[1], failure.source, str(failure.window), filter_, result.label
    digest = hashlib.sha256(repr((*identity, failure.first_at.timestamp())).encode())
    return digest.hexdigest()[:6]


def named_checks(incident: Incident) -> list[NamedCheck]:
    """Every check that the incident still stands for, in the order in which they failed."""
    checks = []
    for failure in incident.failures:
        checks += [NamedCheck(check_id(failure, result), failure, result) for result in failure.results]
    return checks


def pick(incident: Incident, names: Sequence[str]) -> tuple[str, ...]:
    """The sorted ids of the checks that `names` stand for. Each is an id, a table or a check's name."""
    checks = named_checks(incident)
    picked: set[str] = set()
    for name in names:
        matching = {check.id for check in checks if " ".join(name.lower().split()) in _names_of(check)}
        if not matching:
            raise Refused(
                f'{incident.id} has no failed check "{name}". `dw show {incident.id}` gives the id of each.'
            )
        picked |= matching
    return tuple(sorted(picked))


def divide(failures: Iterable[Failure], ids: Collection[str]) -> tuple[list[Failure], list[Failure]]:
    """The failures with only the checks that have these ids, and those with only the others."""
    picked, others = [], []
    for failure in failures:
        own = [result for result in failure.results if check_id(failure, result) in ids]
        rest = [result for result in failure.results if result not in own]
        if own:
            picked.append(_with_only(failure, own))
        if rest:
            others.append(_with_only(failure, rest))
    return picked, others


def _with_only(failure: Failure, results: Sequence[Result]) -> Failure:
    labels = {result.label for result in results}
    trails = tuple(series for series in failure.trails if series.label in labels)
    return replace(failure, results=tuple(results), trails=trails)


def _names_of(check: NamedCheck) -> set[str]:
    table, result = check.failure.table, check.result
    prefix, relation = split_prefix(table)
    tables = {relation, relation.rpartition(".")[2]}
    if prefix:
        tables |= {f"{prefix}:{name}" for name in tables}
    return {check.id, *tables, result.check, result.key.lower(), result.label.lower()}
