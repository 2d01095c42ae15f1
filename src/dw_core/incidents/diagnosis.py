"""Where a fault began, as far as measurement can tell."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    kind: str
    table: str
    summary: str
    evidence: tuple[str, ...] = ()
    query: str = ""
    """SQL that an owner can run to see it for themselves."""


@dataclass(frozen=True)
class Diagnosis:
    summary: str = "Cause not found."
    origins: tuple[str, ...] = ()
    """The first tables in which the fault is present."""
    findings: tuple[Finding, ...] = ()
    ruled_out: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    """What changed since the last good build."""
