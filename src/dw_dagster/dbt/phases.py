"""Dividing one step's dbt nodes among several invocations, and naming them for dbt. Pure."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any


class Manifest:
    """The nodes of a dbt manifest, by unique id, with their parents."""

    def __init__(self, manifest: Mapping[str, Any]) -> None:
        self.nodes: Mapping[str, Any] = manifest["nodes"]
        self.tests: dict[str, set[str]] = {}
        """What each test reads."""
        self._parents: dict[str, list[str]] = {}
        """What each other node reads."""
        for uid, node in self.nodes.items():
            parents = node.get("depends_on", {}).get("nodes", [])
            if uid.startswith("test."):
                self.tests[uid] = set(parents)
            else:
                self._parents[uid] = parents

    @cached_property
    def _in_order(self) -> list[str]:
        """Every node but the tests, parents first."""
        ordered = graphlib.TopologicalSorter(self._parents).static_order()
        return [uid for uid in ordered if uid in self._parents]

    def below(self, nodes: Collection[str]) -> set[str]:
        """Return every descendant that is no test."""
        found: set[str] = set()
        for uid in self._in_order:
            if any(parent in nodes or parent in found for parent in self._parents[uid]):
                found.add(uid)
        return found

    def next_phase(self, remaining: set[str], checked: set[str]) -> set[str]:
        """Return as many nodes as one invocation can build: none below a check that is still to run."""
        return remaining - self.below(remaining & checked)

    def strays(self, selected: Collection[str]) -> set[str]:
        """Return what dagster-dbt would build by mistake: nodes in a folder named like a selected model."""
        folders = {self._fqn(uid) for uid in selected} & self._folders
        strays = set()
        for folder in folders:
            for uid in self._in_order:
                if uid not in selected and self._fqn(uid)[: len(folder)] == folder:
                    strays.add(uid)
        return strays

    def tested_by(self, test: str) -> set[str]:
        """Return the model that a test is declared on, or else all that it reads."""
        if attached := self.nodes[test].get("attached_node"):
            return {attached}
        return self.tests[test]

    def materialization(self, uid: str) -> str:
        return str(self.nodes[uid]["config"]["materialized"])

    def selectors(self, nodes: Iterable[str]) -> str:
        """Name the nodes for `--select` or `--exclude`."""
        return " ".join(self._selector(uid) for uid in sorted(nodes))

    @cached_property
    def _folders(self) -> set[tuple[str, ...]]:
        """Every package and folder that has a node in it, as the start of that node's fqn."""
        folders = set()
        for uid in self.nodes:
            fqn = self._fqn(uid)
            for end in range(1, len(fqn)):
                folders.add(fqn[:end])
        return folders

    def _fqn(self, uid: str) -> tuple[str, ...]:
        return tuple(self.nodes[uid]["fqn"])

    def _selector(self, uid: str) -> str:
        """Name a node with no space or comma, which the YAML that a large selection goes into cannot hold."""
        fqn = self._fqn(uid)
        name = re.sub(r"[^\w.-]", "?", ".".join(fqn))
        if fqn not in self._folders:
            return name
        # A plain name also selects the folder of that name. A pattern does not.
        return f"{name[:-1]}[{name[-1]}]"
