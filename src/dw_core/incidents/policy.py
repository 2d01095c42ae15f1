"""A domain's rules, with groups expanded. An incident carries a copy, and so reads the same everywhere."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from dw_core.config.domains import Autonomy, Domain
from dw_core.config.model import Config
from dw_core.errors import ConfigError

DEFAULT_DOMAIN = "default"


@dataclass(frozen=True)
class Target:
    orchestrator: Literal["airflow", "dagster"]
    name: str

    def __str__(self) -> str:
        return f"{'Airflow DAG' if self.orchestrator == 'airflow' else 'Dagster job'} {self.name}"


@dataclass(frozen=True)
class Policy:
    domain: str = DEFAULT_DOMAIN
    autonomy: Autonomy = Autonomy.L2
    approvers: tuple[str, ...] = ()
    required_approvals: int = 1
    remind_every: timedelta | None = None
    expires_after: timedelta = timedelta(hours=24)
    escalate_to: tuple[str, ...] = ()
    allow_self_approval: bool = False
    allow_self_asserted: bool = True
    automatic: tuple[str, ...] = ()
    earned_after: int = 3
    propose_keys: bool = True
    services: tuple[str, ...] = ()
    target: Target | None = None


def policies_of(config: Config) -> dict[str, Policy]:
    """The configured domains, by lower-case name."""
    return {name.lower(): _policy(name.lower(), domain, config) for name, domain in config.domains.items()}


def fallback_policy(config: Config) -> Policy:
    """For a table in no domain. Leaving a table out must not be a way round the domains' approvers."""
    policies = policies_of(config)
    if DEFAULT_DOMAIN in policies or len(policies) == 1:
        return policies.get(DEFAULT_DOMAIN) or next(iter(policies.values()))
    known = policies.values()
    return Policy(
        autonomy=min(Autonomy.L2, max((p.autonomy for p in known), default=Autonomy.L2)),
        approvers=tuple(sorted({name for p in known for name in p.approvers})),
        required_approvals=max((p.required_approvals for p in known), default=1),
        allow_self_asserted=all(p.allow_self_asserted for p in known),
        propose_keys=all(p.propose_keys for p in known),
        services=config.services,
    )


def _policy(name: str, domain: Domain, config: Config) -> Policy:
    approvers = _expand(domain.approvers, config)
    if domain.approvers and len(approvers) < domain.required_approvals:
        raise ConfigError(
            f"The domain {name} requires {domain.required_approvals} approval(s) and has {len(approvers)} "
            "approver(s). Add approvers, or lower required_approvals."
        )
    target = None
    if domain.rebuild:
        dag, job = domain.rebuild.airflow_dag, domain.rebuild.dagster_job
        target = Target("airflow", dag) if dag else Target("dagster", str(job))
    same = {field: value for field, value in domain if field not in ("approvers", "escalate_to", "rebuild")}
    escalate_to = _expand(domain.escalate_to, config)
    return Policy(
        name, approvers=approvers, escalate_to=escalate_to, services=config.services, target=target, **same
    )


def _expand(names: Iterable[str], config: Config) -> tuple[str, ...]:
    groups = {name.casefold(): members for name, members in config.groups.items()}
    seen: dict[str, str] = {}
    waiting = list(names)
    for name in waiting:
        if name.casefold() not in seen:
            seen[name.casefold()] = name
            waiting += groups.get(name.casefold(), ())
    return tuple(name for folded, name in seen.items() if folded not in groups)
