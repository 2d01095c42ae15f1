"""A dbt project's files as the plan would leave them. Edits add up here, and come out as one diff."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import yaml

from dw_core.lineage.dbt_project import DbtNode, DbtProject
from dw_core.repairs.edits.diffs import Edit
from dw_core.repairs.edits.properties import DataTest, add_test
from dw_core.repairs.edits.text import UnsafeEdit, checksum
from dw_core.repairs.edits.tokens import spelt

Reader = Callable[[str], bytes | None]
"""A file's content by its path from the project's folder, or None if there is none."""


class ProjectFiles:
    def __init__(self, dbt: DbtProject, read: Reader) -> None:
        self.dbt = dbt
        self._read = read
        self._edits: dict[str, Edit] = {}

    @property
    def edits(self) -> tuple[Edit, ...]:
        return tuple(self._edits.values())

    def checksum(self, path: str) -> str | None:
        content = self._read(path)
        return None if content is None else checksum(content)

    def spelt(self, column: str) -> str:
        return spelt(column, self.dbt.adapter or "")

    def edit(self, node: DbtNode, change: Callable[[str], str]) -> bool:
        """Change a model's SQL or a seed's CSV. False if it was as wanted already."""
        if node.language != "sql":
            raise UnsafeEdit(f"it is a {node.language} model")
        return self._change(self._own(node, node.path), change)

    def add_test(self, node: DbtNode, column: str, name: str, **details: Any) -> bool:
        """`details` are the test's arguments, and its `config`. False if the column has such a test."""
        if any(
            t.name == name and [c.strip('"`').lower() for c in t.columns] == [column.lower()]
            for t in node.tests
        ):
            return False
        if node.version:
            raise UnsafeEdit("it has versions, whose columns may differ")
        config = {"config": details.pop("config")} if "config" in details else {}
        body = {**({"arguments": details} if details and self._nests_arguments else details), **config}
        section = f"{node.resource_type}s"
        entry = (section, node.source_name, "tables", node.name) if node.source_name else (section, node.name)
        quote = self.spelt(column)[0] in '"`'
        wanted = DataTest(
            entry, column if quote else self.spelt(column), {name: body} if body else name, quote
        )
        key = "data_tests" if self._version >= (1, 8) else "tests"
        if node.yaml_path:
            return self._change(self._own(node, node.yaml_path), lambda text: add_test(text, wanted, key))
        path = str(PurePosixPath(self._own(node, node.path)).with_name(f"_{node.name}.yml"))
        if path not in self._edits and self._read(path) is None:
            self._edits[path] = Edit(path, None, "version: 2\n")
        return self._change(path, lambda text: add_test(text, wanted, key))

    def add_singular_test(self, name: str, sql: str) -> str | None:
        """The new file's path, or None if there is one of that name."""
        folders = self._settings.get("test-paths") or ["tests"]
        folder = PurePosixPath(str(folders[0] if isinstance(folders, list) else folders))
        if folder.is_absolute() or ".." in folder.parts or "{" in str(folder):
            raise UnsafeEdit("the project's test-paths is not a plain folder inside it")
        path = str(folder / (re.sub(r"\W+", "_", name.lower()) + ".sql"))
        if path in self._edits or self._read(path) is not None:
            return None
        self._edits[path] = Edit(path, None, sql)
        return path

    def _own(self, node: DbtNode, path: str | None) -> str:
        if not node.own:
            raise UnsafeEdit(f"it belongs to the package {node.package}")
        if self.dbt.folder is None or path is None:
            raise UnsafeEdit(
                "the dbt project's files are not on this machine (`dbt.project` in dw.yml names them)"
            )
        return path

    def _change(self, path: str, change: Callable[[str], str]) -> bool:
        if path not in self._edits:
            text = self._text(path)
            self._edits[path] = Edit(path, text, text)
        edit = self._edits[path]
        self._edits[path] = Edit(path, edit.before, change(edit.after))
        return self._edits[path] != edit

    def _text(self, path: str) -> str:
        content = self._read(path)
        if content is None:
            raise UnsafeEdit(f"{path} cannot be read on this machine")
        try:
            return content.decode()
        except UnicodeDecodeError:
            raise UnsafeEdit(f"{path} is not UTF-8") from None

    @cached_property
    def _settings(self) -> dict[str, Any]:
        try:
            settings = yaml.safe_load(self._text("dbt_project.yml"))
        except (UnsafeEdit, yaml.YAMLError):
            settings = None
        return settings if isinstance(settings, dict) else {}

    @property
    def _version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.dbt.dbt_version)[:3]))

    @property
    def _nests_arguments(self) -> bool:
        """dbt wants a test's arguments under `arguments` from 1.10.8, unless the project opts out or in."""
        flags = self._settings.get("flags") or {}
        return bool(flags.get("require_generic_test_arguments_property", self._version >= (1, 10, 8)))
