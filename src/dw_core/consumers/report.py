"""What an import did, for people and for programs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from dw_core.consumers.changes import Change


@dataclass(frozen=True)
class ToolImport:
    """The import from one tool."""

    tool: str
    status: Literal["complete", "partial", "failed"]
    consumers: int
    """How many it has afterwards."""
    changes: tuple[Change, ...] = ()
    unmatched: dict[str, list[str]] = field(default_factory=dict)
    """The tables that dw-gate does not know, each with the consumers that read it."""
    left_out: tuple[str, ...] = ()
    """The consumers that read no known table, and so have no gate."""
    gaps: dict[str, list[str]] = field(default_factory=dict)
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class ConsumerImport:
    """What `import_consumers` returns. Use `complete`, `problems` and `to_json`."""

    tools: tuple[ToolImport, ...]
    dry_run: bool

    @property
    def complete(self) -> bool:
        """Whether every tool was read in full. If not, nothing of that tool's was removed."""
        return not self.problems

    @property
    def problems(self) -> list[str]:
        """A sentence for each reason why it is not complete."""
        return [f"{each.tool}: {problem}" for each in self.tools for problem in each.problems]

    def to_json(self) -> dict[str, Any]:
        """What `dw import-consumers --json` prints."""
        return {
            "complete": self.complete,
            "dry_run": self.dry_run,
            "tools": list(map(_tool_json, self.tools)),
        }


def _tool_json(done: ToolImport) -> dict[str, Any]:
    return {
        "tool": done.tool,
        "status": done.status,
        "consumers": done.consumers,
        "changes": list(map(_change_json, done.changes)),
        "unmatched": [{"table": table, "read_by": names} for table, names in done.unmatched.items()],
        "left_out": list(done.left_out),
        "gaps": [{"name": name, "reasons": reasons} for name, reasons in done.gaps.items()],
        "problems": list(done.problems),
    }


def _change_json(change: Change) -> dict[str, Any]:
    consumer = change.consumer
    return {
        "action": change.action,
        "name": consumer.name,
        "id": consumer.id,
        "kind": consumer.kind,
        "reads": [{"table": table, "columns": list(columns)} for table, columns in consumer.reads.items()],
        "owners": list(consumer.owners),
        "url": consumer.url,
        "note": consumer.note,
        "details": list(change.details),
    }
