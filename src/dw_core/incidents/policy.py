"""A domain's rules, with groups expanded. An incident carries a copy, and so reads the same everywhere."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import timedelta

from dw_core.approvals.identity import is_provider_group
from dw_core.approvals.rules import ApprovalRules
from dw_core.config.domains import Autonomy, Domain, RebuildTarget
from dw_core.config.model import Config
from dw_core.errors import ConfigError

DEFAULT_DOMAIN = "default"
_JOB_NOUNS = {"airflow": "Airflow DAG", "dagster": "Dagster job", "prefect": "Prefect deployment"}


@dataclass(frozen=True)
class Target:
    """Where a rebuild runs: an orchestrator, and the DAG or job in it."""

    orchestrator: str
    name: str

    def __str__(self) -> str:
        return f"{_JOB_NOUNS.get(self.orchestrator, self.orchestrator)} {self.name}"


@dataclass(frozen=True)
class Policy:
    """One entry of `domains` in dw.yml. `config/domains.py` explains the fields."""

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


def approval_rules(policy: Policy) -> ApprovalRules:
    """The part of a policy that says who decides."""
    return ApprovalRules(
        domain=policy.domain,
        approvers=policy.approvers,
        required_approvals=policy.required_approvals,
        remind_every=policy.remind_every,
        expires_after=policy.expires_after,
        escalate_to=policy.escalate_to,
        allow_self_approval=policy.allow_self_approval,
        allow_self_asserted=policy.allow_self_asserted,
        services=policy.services,
    )


def policies_of(config: Config) -> dict[str, Policy]:
    """The configured domains, by lower-case name."""
    policies = {
        name.lower(): _policy(name.lower(), domain, config) for name, domain in config.domains.items()
    }
    _require_addresses(deciders_of(policies.values()), config)
    return policies


def deciders_of(policies: Iterable[Policy]) -> tuple[str, ...]:
    """Everyone whom these domains name, as an approver or to escalate to."""
    names: list[str] = []
    for policy in policies:
        names += (*policy.approvers, *policy.escalate_to)
    return tuple(dict.fromkeys(names))


def fallback_policy(config: Config) -> Policy:
    """The policy for a table in no domain. Leaving a table out must not be a way round the approvers."""
    policies = policies_of(config)
    if DEFAULT_DOMAIN in policies:
        return policies[DEFAULT_DOMAIN]
    known = list(policies.values())
    if not known:
        return Policy(services=config.services)
    if len(known) == 1:
        return known[0]

    approvers: set[str] = set()
    for policy in known:
        approvers.update(policy.approvers)
    return Policy(
        autonomy=min(Autonomy.L2, max(policy.autonomy for policy in known)),
        approvers=tuple(sorted(approvers)),
        required_approvals=max(policy.required_approvals for policy in known),
        allow_self_asserted=all(policy.allow_self_asserted for policy in known),
        propose_keys=all(policy.propose_keys for policy in known),
        services=config.services,
    )


def policy_changes(before: Policy, after: Policy) -> str:
    """Each setting that differs, as `name old -> new`. Empty if none does."""
    changes = []
    for field in fields(Policy):
        old, new = getattr(before, field.name), getattr(after, field.name)
        if old != new:
            changes.append(f"{field.name} {_show_setting(old)} -> {_show_setting(new)}")
    return "; ".join(changes)


def _show_setting(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(value)}]"
    if isinstance(value, Autonomy):
        return value.value
    return str(value)


def _policy(name: str, domain: Domain, config: Config) -> Policy:
    approvers = expand_groups(domain.approvers, config)
    is_countable = not any(map(is_provider_group, approvers))
    if domain.approvers and is_countable and len(approvers) < domain.required_approvals:
        raise ConfigError(
            f"The domain {name} requires {domain.required_approvals} approval(s) and has {len(approvers)} "
            "approver(s). Add approvers, or lower required_approvals."
        )
    return Policy(
        domain=name,
        autonomy=domain.autonomy,
        approvers=approvers,
        required_approvals=domain.required_approvals,
        remind_every=domain.remind_every,
        expires_after=domain.expires_after,
        escalate_to=expand_groups(domain.escalate_to, config),
        allow_self_approval=domain.allow_self_approval,
        allow_self_asserted=domain.allow_self_asserted,
        automatic=domain.automatic,
        earned_after=domain.earned_after,
        propose_keys=domain.propose_keys,
        services=config.services,
        target=_target(domain.rebuild),
    )


def _require_addresses(deciders: tuple[str, ...], config: Config) -> None:
    """Refuse a name that no sign-in leads to, as its owner would be someone else as a member of a group."""
    if not any(map(is_provider_group, deciders)):
        return
    with_address = {name.casefold() for name in config.people}
    for name in deciders:
        if not is_provider_group(name) and "@" not in name and name.casefold() not in with_address:
            raise ConfigError(
                f"{name} could count as two people: by name, and as a member of a provider's group. "
                f"Set `people.{name}.email` to the address with which they sign in."
            )


def _target(rebuild: RebuildTarget | None) -> Target | None:
    if rebuild is None:
        return None
    if rebuild.airflow_dag:
        return Target("airflow", rebuild.airflow_dag)
    if rebuild.dagster_job:
        return Target("dagster", rebuild.dagster_job)
    if rebuild.prefect_deployment:
        return Target("prefect", rebuild.prefect_deployment)
    return Target(str(rebuild.orchestrator), str(rebuild.name))


def expand_groups(names: Iterable[str], config: Config) -> tuple[str, ...]:
    """The people that `names` stand for, each once. Groups may contain each other."""
    groups = {name.casefold(): members for name, members in config.groups.items()}
    people, seen = [], set()
    queue = deque(names)
    while queue:
        name = queue.popleft()
        folded = name.casefold()
        if folded in seen:
            continue
        seen.add(folded)
        if folded in groups:
            queue.extend(groups[folded])
        else:
            people.append(name)
    return tuple(people)
