"""Results, holds and incidents as Dagster shows them. Only a check's description is rendered inline."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import dagster as dg

import dw_core
from dw_core import Outcome
from dw_dagster import names
from dw_dagster.links import Links

MOST_LINES = 10
MOST_ROWS = 100
MOST_PLOTS = 30
_ORDER = list(Outcome)


def plain(text: str) -> str:
    """Text from the warehouse, such as a segment's label, must not become markup."""
    return re.sub(r"([\\`*_\[\]<>|~#&])", r"\\\1", " ".join(text.split()))


def of_report(
    key: dg.AssetKey, report: dw_core.Report, incident: dw_core.Incident | None, links: Links, *, held: bool
) -> dg.AssetCheckEvaluation:
    """`held` keeps the check failing while its hold lasts, even if this build was good."""
    stops = held or report.outcome is Outcome.ERROR or (report.outcome is Outcome.FAIL and report.enforced)
    results = sorted(report.results, key=lambda result: _ORDER.index(result.outcome))
    notable = [r for r in results if r.outcome in (Outcome.FAIL, Outcome.ERROR, Outcome.WARN)]
    parts = [plain(report.summary.partition("\n")[0]), _bullets(map(dw_core.describe, notable))]
    if incident:
        # An incident lists its own failures, as they were first seen.
        parts = [*(() if report.outcome is Outcome.FAIL else parts), _incident(incident, links)]
    metadata: dict[str, Any] = {
        "outcome": report.outcome.value,
        "logical time": report.at.isoformat(),
        **({"window": str(report.window)} if report.window else {}),
        **({"incident": report.incident} if report.incident else {}),
        **_numbers(results),
        "results": _table(results),
    }
    return _evaluation(
        key,
        names.TABLE_CHECK,
        parts,
        metadata,
        passed=report.outcome is Outcome.PASS and not held,
        stops=stops,
    )


def of_error(key: dg.AssetKey, error: dw_core.DwError) -> dg.AssetCheckEvaluation:
    parts = [f"The checks could not run. {plain(str(error))}"]
    return _evaluation(key, names.TABLE_CHECK, parts, {"outcome": Outcome.ERROR.value}, passed=False)


def of_incident(
    key: dg.AssetKey, incident: dw_core.Incident, links: Links, receipt: dict[str, Any]
) -> dg.AssetCheckEvaluation:
    """For a table whose incident has moved on since its checks ran."""
    parts, metadata = [_incident(incident, links)], {"incident": incident.id, **receipt}
    return _evaluation(
        key, names.TABLE_CHECK, parts, metadata, passed=incident.closed, stops=incident.holding
    )


def of_hold(
    key: dg.AssetKey, clearance: dw_core.Clearance | None, incidents: Sequence[dw_core.Incident], links: Links
) -> dg.AssetCheckEvaluation:
    if clearance is None:
        return _evaluation(key, names.HOLD_CHECK, ["Nothing upstream is held."], {}, passed=True)
    causes = {hold.incident for hold in clearance.holds}
    parts = [*map(plain, clearance.message.splitlines()[:MOST_LINES])]
    parts += [_call_to_action(incident, links) for incident in incidents if incident.id in causes]
    return _evaluation(key, names.HOLD_CHECK, parts, {"held by": held_by([clearance])}, passed=False)


def of_open_incidents(incidents: Sequence[dw_core.Incident], links: Links) -> dg.AssetCheckEvaluation:
    awaiting = [incident for incident in incidents if incident.awaits_decision]
    others = [incident for incident in incidents if not incident.awaits_decision]
    parts = [_incident(incident, links) for incident in awaiting[:MOST_LINES]] or [
        "Nothing awaits a decision."
    ]
    parts += [_call_to_action(incident, links) for incident in (*awaiting[MOST_LINES:], *others)]
    metadata = {"awaiting a decision": len(awaiting), "open": len(incidents)}
    return _evaluation(names.INCIDENTS, names.AWAITING_CHECK, parts, metadata, passed=not awaiting)


def as_result(evaluation: dg.AssetCheckEvaluation) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=evaluation.asset_key,
        check_name=evaluation.check_name,
        passed=evaluation.passed,
        severity=evaluation.severity,
        description=evaluation.description,
        metadata=evaluation.metadata,
    )


def stops(evaluation: dg.AssetCheckEvaluation) -> bool:
    return not evaluation.passed and evaluation.severity is dg.AssetCheckSeverity.ERROR


def held_by(clearances: Iterable[dw_core.Clearance]) -> str:
    causes = (hold.incident or f"an unchecked {hold.table}" for each in clearances for hold in each.holds)
    return ", ".join(dict.fromkeys(causes))


def _evaluation(
    key: dg.AssetKey,
    check: str,
    parts: Iterable[str],
    metadata: dict[str, Any],
    *,
    passed: bool,
    stops: bool = True,
) -> dg.AssetCheckEvaluation:
    severity = dg.AssetCheckSeverity.ERROR if stops else dg.AssetCheckSeverity.WARN
    return dg.AssetCheckEvaluation(
        key, check, passed, metadata, severity=severity, description="\n\n".join(filter(None, parts))
    )


def _incident(incident: dw_core.Incident, links: Links) -> str:
    failures = _bullets(f"{f.table}: {dw_core.describe(r)}" for f in incident.failures for r in f.results)
    if incident.closed:
        return f"{_call_to_action(incident, links)}\n\nWhat had failed:\n\n{failures}"
    plan = incident.plan
    parts = [_call_to_action(incident, links), failures]
    if incident.diagnosis:
        parts.append(f"**Cause.** {plain(incident.diagnosis.summary)}")
    steps = [f"{plain(step.text)}{_owners(step.owners)}" for step in plan.steps]
    if plan.tables:
        refresh = f" Fully refresh {_listed(plan.full_refresh)}." if plan.full_refresh else ""
        steps.append(f"Rebuild {_listed(plan.tables)}.{refresh}")
    steps.append("Repeat the checks.")
    parts += [f"**Plan** `{plan.digest}`", "\n".join(f"{n}. {step}" for n, step in enumerate(steps, 1))]
    parts += map(plain, plan.warnings)
    if any(step.body for step in plan.steps):
        parts.append(f"The SQL and the diffs: `dw plan {incident.id}`")
    return "\n\n".join(parts)


def _call_to_action(incident: dw_core.Incident, links: Links) -> str:
    actions = []
    if incident.state is dw_core.State.OPEN:
        actions.append(f"[Decide on {incident.id}]({links.decide(incident)})")
        if not incident.policy.allow_self_asserted:
            actions.append(f"[Get a personal code]({links.send_code(incident)})")
    elif incident.state is dw_core.State.APPROVED:
        actions += [
            f"[Mark {plain(s.id)} done]({links.mark_done(incident, s.id)})" for s in incident.waiting_steps
        ]
    elif incident.rebuilds and (url := incident.rebuilds[-1].url):
        actions.append(f"[The rebuild]({url})")
    return f"**{incident.id}.** {plain(dw_core.standing(incident))} {' · '.join(actions)}".strip()


def _owners(owners: Sequence[str]) -> str:
    return f" ({plain(', '.join(owners))})" if owners else ""


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - MOST_LINES} more" if len(items) > MOST_LINES else ""
    return plain(", ".join(items[:MOST_LINES])) + more


def _bullets(lines: Iterable[str]) -> str:
    every = [f"- {plain(line)}" for line in lines]
    more = [f"- and {len(every) - MOST_LINES} more"] if len(every) > MOST_LINES else []
    return "\n".join(every[:MOST_LINES] + more)


def _numbers(results: Sequence[dw_core.Result]) -> dict[str, float]:
    """Dagster draws one chart for each. A wide table's null rates come last, unless they went wrong."""
    measured = [r for r in results if r.value is not None]
    measured.sort(key=lambda r: r.check == "null_rate" and r.outcome not in (Outcome.FAIL, Outcome.WARN))
    return {r.label: float(r.value or 0) for r in measured[:MOST_PLOTS]}


def _table(results: Sequence[dw_core.Result]) -> dg.TableMetadataValue:
    rows = ({"outcome": r.outcome.value, "result": dw_core.describe(r)} for r in results[:MOST_ROWS])
    schema = dg.TableSchema([dg.TableColumn("outcome"), dg.TableColumn("result")])
    return dg.MetadataValue.table([dg.TableRecord({**row}) for row in rows], schema)


def shortened(lines: Sequence[str]) -> list[str]:
    """Return the first lines, and a count of the rest."""
    if len(lines) <= MOST_LINES:
        return list(lines)
    return [*lines[:MOST_LINES], f"and {len(lines) - MOST_LINES} more"]
