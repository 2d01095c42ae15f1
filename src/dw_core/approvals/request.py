"""A request's life: rounds, rejection, reminders, and expiry, which escalates and never grants."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime

from dw_core.approvals.rules import ApprovalRules


@dataclass(frozen=True)
class ApprovalRequest:
    """The question that is put to the approvers. Only the votes of its current round count."""

    round: int
    asked_at: datetime
    expired: bool = False
    rejected: bool = False
    reminders: int = 0


def next_round(request: ApprovalRequest, now: datetime) -> ApprovalRequest:
    """Ask afresh. All earlier votes lapse, and the time to answer starts again."""
    return ApprovalRequest(request.round + 1, now)


def after_rejection(request: ApprovalRequest, now: datetime) -> ApprovalRequest:
    """One rejection ends the round. Those to whom the request was escalated keep their say."""
    return replace(next_round(request, now), rejected=True, expired=request.expired)


def expiry_time(request: ApprovalRequest, rules: ApprovalRules) -> datetime:
    """When the request expires if nobody has answered it."""
    return request.asked_at + rules.expires_after


def expire_if_due(request: ApprovalRequest, rules: ApprovalRules, now: datetime) -> ApprovalRequest:
    """Escalate an unanswered request once its time is up. The votes so far lapse."""
    if request.expired or now < expiry_time(request, rules):
        return request
    return replace(request, round=request.round + 1, expired=True)


def remind_if_due(request: ApprovalRequest, rules: ApprovalRules, now: datetime) -> ApprovalRequest:
    """Count the reminders that have fallen due. If the result differs, send one, however many they are."""
    if rules.remind_every is None:
        return request
    due = (now - request.asked_at) // rules.remind_every
    return replace(request, reminders=max(due, request.reminders))
