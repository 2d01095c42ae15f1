"""What dbt knows of its nodes beyond their edges. Diagnosis and plans need it; gates never load it."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class DbtTest:
    """A data test on a node."""

    unique_id: str
    name: str
    """The generic test without its package, such as `unique` or `relationships`."""
    columns: tuple[str, ...] = ()
    severity: str = "error"
    where: str | None = None
    to: str | None = None
    """For `relationships`: the other node's unique id."""
    field: str | None = None
    error_if: str | None = None
    warn_if: str | None = None
    fail_calc: str | None = None
    title: str = ""
    """Its own name, which its results go by."""
    arguments: Mapping[str, Any] = dataclasses.field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class DbtMacro:
    """A macro's source, and the unique ids of the macros that it calls."""

    name: str
    package: str
    sql: str
    macros: tuple[str, ...] = ()
    path: str | None = None
    """Its file, from its package's folder."""


@dataclass(frozen=True)
class DbtNode:
    """A model, seed, snapshot or source, as the manifest describes it."""

    unique_id: str
    name: str
    resource_type: str
    package: str = ""
    own: bool = True
    """False for a node from an installed package, whose files are not the project's to edit."""
    path: str | None = None
    """Its SQL or CSV file, from the project's folder. For a source, the YAML file."""
    yaml_path: str | None = None
    """The YAML file that describes it, if one does."""
    materialized: str | None = None
    incremental_strategy: str | None = None
    unique_key: tuple[str, ...] = ()
    full_refresh: bool | None = None
    """False if the model forbids a full refresh."""
    version: str | None = None
    source_name: str | None = None
    loader: str | None = None
    loaded_at_field: str | None = None
    selector: str | None = None
    owners: tuple[str, ...] = ()
    tests: tuple[DbtTest, ...] = ()
    columns: tuple[str, ...] = ()
    """Only those that its YAML names."""
    relation: str | None = None
    language: str = "sql"
    raw_code: str = ""
    compiled_code: str | None = None
    checksum: str | None = None
    """None where dbt keeps none, as for a large seed."""
    parents: tuple[str, ...] = ()
    macros: tuple[str, ...] = ()
    config: Mapping[str, Any] = field(default_factory=dict)
    fqn: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    group: str | None = None

    @property
    def keeps_rows(self) -> bool:
        """Whether a plain rebuild leaves its old rows in place."""
        return self.materialized in ("incremental", "snapshot")

    @property
    def reference(self) -> str:
        """How a model or a test refers to it: `ref('orders')` or `source('shop', 'orders')`."""
        if self.source_name:
            return f"source('{self.source_name}', '{self.name}')"
        arguments = [f"'{self.name}'"]
        if not self.own:
            arguments.insert(0, f"'{self.package}'")
        if self.version:
            version = self.version if self.version.isdigit() else repr(self.version)
            arguments.append(f"v={version}")
        return f"ref({', '.join(arguments)})"


@dataclass(frozen=True)
class DbtProject:
    """The nodes and macros of a manifest, and where the project's files are."""

    nodes: Mapping[str, DbtNode] = field(default_factory=dict)
    """By id in the graph."""
    by_unique_id: Mapping[str, DbtNode] = field(default_factory=dict)
    macros: Mapping[str, DbtMacro] = field(default_factory=dict)
    test_queries: Mapping[str, str] = field(default_factory=dict)
    """The compiled SQL of each test that has any, by the test's own name."""
    singular_tests: Mapping[str, DbtNode] = field(default_factory=dict)
    """By name, the tests that are a query of the user's own. `dbt parse` and `dbt run` compile none."""
    folder: Path | None = None
    """Where dbt_project.yml is, if it is on this machine."""
    target: Path | None = None
    """The manifest's folder."""
    name: str | None = None
    dbt_version: str = ""
    adapter: str | None = None

    def macros_used_by(self, node: DbtNode) -> dict[str, DbtMacro]:
        """The macros that a node calls at any depth, by unique id."""
        used: dict[str, DbtMacro] = {}
        pending = list(node.macros)
        while pending:
            unique_id = pending.pop()
            if unique_id in self.macros and unique_id not in used:
                used[unique_id] = self.macros[unique_id]
                pending += used[unique_id].macros
        return used

    def mentions(self, node: DbtNode, function: str) -> bool:
        """Whether a node's template, or a macro that it uses, calls a function such as `var`."""
        call = re.compile(rf"\b{function}\s*\(")
        texts = [node.raw_code, *(macro.sql for macro in self.macros_used_by(node).values())]
        return any(map(call.search, texts))
