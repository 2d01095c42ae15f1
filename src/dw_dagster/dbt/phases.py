"""Dividing one step's dbt nodes among several invocations, and naming them for dbt. Pure."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any


class Manifest:
    def __init__(self, manifest: Mapping[str, Any]) -> None:
        self.nodes: Mapping[str, Any] = manifest["nodes"]
        self.parents: dict[str, list[str]] = {
            uid: node.get("depends_on", {}).get("nodes", []) for uid, node in self.nodes.items()
        }
        self.tests = {uid: set(self.parents[uid]) for uid in self.nodes if uid.startswith("test.")}

    @cached_property
    def _in_order(self) -> list[str]:
        built = {uid: parents for uid, parents in self.parents.items() if uid not in self.tests}
        return [uid for uid in graphlib.TopologicalSorter(built).static_order() if uid in built]

    def below(self, nodes: Collection[str]) -> set[str]:
        """Every descendant that is no test."""
        found: set[str] = set()
        for uid in self._in_order:
            if any(parent in nodes or parent in found for parent in self.parents[uid]):
                found.add(uid)
        return found

    def next_phase(self, remaining: set[str], checked: set[str]) -> set[str]:
        """As many nodes as one invocation can build: none below a check that is still to run."""
        return remaining - self.below(remaining & checked)

    def strays(self, selected: Collection[str]) -> set[str]:
        """What dagster-dbt would build by mistake: the nodes in a folder that has a selected model's name."""
        folders = {name for uid in selected if (name := tuple(self.nodes[uid]["fqn"])) in self._folders}
        others = (uid for uid in self._in_order if uid not in selected) if folders else ()
        return {uid for uid in others if any(tuple(self.nodes[uid]["fqn"][: len(f)]) == f for f in folders)}

    def materialization(self, uid: str) -> str:
        return str(self.nodes[uid]["config"]["materialized"])

    def selectors(self, nodes: Iterable[str]) -> str:
        return " ".join(self._selector(uid) for uid in sorted(nodes))

    @cached_property
    def _folders(self) -> set[tuple[str, ...]]:
        return {tuple(n["fqn"][:end]) for n in self.nodes.values() for end in range(1, len(n["fqn"]))}

    def _selector(self, uid: str) -> str:
        """With no space or comma: dagster-dbt moves a large selection into YAML, which reads neither."""
        fqn = self.nodes[uid]["fqn"]
        name = re.sub(r"[^\w.-]", "?", ".".join(fqn))
        # A plain name also selects the folder of that name. A pattern does not.
        return f"{name[:-1]}[{name[-1]}]" if tuple(fqn) in self._folders else name
