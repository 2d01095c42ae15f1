"""What a demo prints."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable

from rich.console import Console
from rich.text import Text

from dw_core.checks.wording import describe
from dw_core.incidents.incident import Incident
from dw_core.incidents.status import standing
from dw_core.runtime.ledger import get_incident
from dw_core.runtime.project import Project
from dw_core.workflows.reading.receipt import write_receipts

_INDENT = 16


class Narrator:
    """Each step is a line that starts with the time so far. Details are indented below it."""

    def __init__(self) -> None:
        self._console = Console(highlight=False)
        self._started = time.monotonic()

    def title(self, text: str) -> None:
        self._console.print(Text(text, "bold"))

    def step(self, label: str, text: str, colour: str = "cyan") -> None:
        """Print a step: the time so far, its label, and its text wrapped beside them."""
        minutes, seconds = divmod(round(time.monotonic() - self._started), 60)
        first, *rest = self._wrap(text)
        self._console.print(
            Text.assemble((f"{minutes:2}:{seconds:02}  ", "dim"), (f"{label:9}", f"bold {colour}"), first)
        )
        for line in rest:
            self._console.print(" " * _INDENT + line, markup=False)

    def detail(self, text: str) -> None:
        for line in self._wrap(text):
            self._console.print(" " * _INDENT + line, markup=False)

    def diff(self, text: str) -> None:
        """Print the files and the changed lines. The receipt has the whole diff."""
        for line in text.splitlines():
            if line.startswith("+++ "):
                self._console.print(Text(" " * _INDENT + line[4:].removeprefix("b/"), "bold"), soft_wrap=True)
            elif line.startswith(("+", "-")) and not line.startswith("--- "):
                colour = "green" if line[0] == "+" else "red"
                self._console.print(Text(" " * (_INDENT + 2) + line, colour), soft_wrap=True)

    def exact(self, text: str = "") -> None:
        """Print a path or a command, which must not be broken over lines."""
        self._console.print(Text(text), soft_wrap=True)

    def failures(self, incident: Incident) -> None:
        for failure in incident.failures:
            for result in failure.results:
                self.detail(describe(result))

    def explain(self, incident: Incident) -> None:
        """Print the cause, the impact and the plan."""
        if diagnosis := incident.diagnosis:
            self.step("Cause", diagnosis.summary)
            for line in diagnosis.changes:
                self.detail(line)
        tables = [node.id for node in incident.impact if node.held and not node.consumer]
        readers = [f"{node.id} ({node.kind})" for node in incident.impact if node.held and node.consumer]
        self.step("Impact", "Tables held: " + ", ".join(tables))
        self.detail("Readers held: " + ", ".join(readers))
        plan = incident.plan
        self.step("Plan", f"dw-gate proposes plan {plan.digest}:")
        for step in plan.steps:
            self.detail(step.text)
            if step.kind == "diff":
                self.diff(step.body)
        self.detail(f"Rebuild {', '.join(plan.select)}, and repeat the checks.")

    def follow(
        self, project: Project, incident: Incident, wait: Callable[[Callable[[], bool]], object]
    ) -> None:
        """Report each change in an incident's standing. `wait` polls a condition until it holds."""
        told = None

        def closed() -> bool:
            nonlocal told
            now = get_incident(project, incident.id)
            if not now.closed and standing(now) != told:
                told = standing(now)
                self.step(incident.id, told, "yellow")
            return now.closed

        wait(closed)

    def receipt(self, project: Project, incident: Incident) -> None:
        """Write the receipt, and print where it is and how to see more."""
        command = shlex.join(["dw", "--config", str(project.document.path), "show", incident.id])
        self.exact(f"\nDetails: {command}")
        self.exact(f"Receipt: {write_receipts(project, incident.id)['html']}")

    def _wrap(self, text: str) -> list[str]:
        width = max(min(self._console.width, 120) - _INDENT, 20)
        return [line.plain.rstrip() for line in Text(text).wrap(self._console, width)]
