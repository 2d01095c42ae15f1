"""A dbt project's files as the plan would leave them. Edits add up here, and come out as one diff."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import yaml

from dw_core.config.yaml_limits import load_limited
from dw_core.errors import log_handled
from dw_core.lineage.dbt_project import DbtNode, DbtProject
from dw_core.repairs.edits.diffs import Edit
from dw_core.repairs.edits.properties import DataTest, add_test
from dw_core.repairs.edits.text import UnsafeEdit, checksum
from dw_core.repairs.edits.tokens import spelt

Reader = Callable[[str], bytes | None]
"""A file's content by its path from the project's folder, or None if there is none."""
_NO_FILES = "the dbt project's files are not on this machine (`dbt.project` in dw.yml names them)"


class ProjectFiles:
    """Collects edits in memory, and writes nothing. An edit that is not certain raises UnsafeEdit."""

    def __init__(self, dbt: DbtProject, read: Reader) -> None:
        self.dbt = dbt
        self._read = read
        self._edits: dict[str, Edit] = {}

    @property
    def edits(self) -> tuple[Edit, ...]:
        return tuple(self._edits.values())

    def checksum(self, path: str) -> str | None:
        """The checksum of the file without any edits, or None if it cannot be read."""
        content = self._read(path)
        if content is None:
            return None
        return checksum(content)

    def spelt(self, column: str) -> str:
        """The column as a model of this project would write it."""
        return spelt(column, self.dbt.adapter or "")

    def edit(self, node: DbtNode, change: Callable[[str], str]) -> bool:
        """Change a model's SQL or a seed's CSV. False if it was as wanted already."""
        if node.language != "sql":
            raise UnsafeEdit(f"it is a {node.language} model")
        return self._change(self._editable_path(node, node.path), change)

    def edit_file(self, path: str, change: Callable[[str], str]) -> bool:
        """Change any file of the project. False if it was as wanted already."""
        if self.dbt.folder is None:
            raise UnsafeEdit(_NO_FILES)
        return self._change(path, change)

    def has_test(self, node: DbtNode, column: str, name: str) -> bool:
        """Whether the manifest has a test of this name on this column alone."""
        for test in node.tests:
            tested = [each.strip('"`').lower() for each in test.columns]
            if test.name == name and tested == [column.lower()]:
                return True
        return False

    def add_test(
        self,
        node: DbtNode,
        column: str,
        name: str,
        arguments: dict[str, Any] | None = None,
        *,
        warn: bool = False,
    ) -> bool:
        """Add a generic test, which only warns if `warn`. False if the column has such a test."""
        if self.has_test(node, column, name):
            return False
        if node.version:
            raise UnsafeEdit("it has versions, whose columns may differ")
        test = self._test_entry(name, arguments, warn)
        spelling = self.spelt(column)
        if spelling[0] in '"`':
            wanted = DataTest(_entry_of(node), column, test, quote=True)
        else:
            wanted = DataTest(_entry_of(node), spelling, test)
        default_key = "data_tests" if self._dbt_version >= (1, 8) else "tests"
        return self._change(self._properties_file(node), lambda text: add_test(text, wanted, default_key))

    def add_singular_test(self, name: str, sql: str) -> bool:
        """Add a file to the project's tests folder. False if there is one of that name."""
        folders = self._settings.get("test-paths") or ["tests"]
        first_folder = folders[0] if isinstance(folders, list) else folders
        folder = PurePosixPath(str(first_folder))
        if folder.is_absolute() or ".." in folder.parts or "{" in str(folder):
            raise UnsafeEdit("the project's test-paths is not a plain folder inside it")
        file_name = re.sub(r"\W+", "_", name.lower()) + ".sql"
        return self._create(str(folder / file_name), sql)

    def _test_entry(self, name: str, arguments: dict[str, Any] | None, warn: bool) -> str | dict[str, Any]:
        """The test as an item of a column's list of tests."""
        body: dict[str, Any] = {}
        if arguments and self._nests_arguments:
            body["arguments"] = arguments
        elif arguments:
            body.update(arguments)
        if warn:
            body["config"] = {"severity": "warn"}
        if not body:
            return name
        return {name: body}

    def _properties_file(self, node: DbtNode) -> str:
        """The path of the node's YAML. A node without any gets a new file beside it."""
        if node.yaml_path:
            return self._editable_path(node, node.yaml_path)
        own_file = PurePosixPath(self._editable_path(node, node.path))
        path = str(own_file.with_name(f"_{node.name}.yml"))
        self._create(path, "version: 2\n")
        return path

    def _editable_path(self, node: DbtNode, path: str | None) -> str:
        """`path`, once it is known to be the project's own and on this machine."""
        if not node.own:
            raise UnsafeEdit(f"it belongs to the package {node.package}")
        if self.dbt.folder is None or path is None:
            raise UnsafeEdit(_NO_FILES)
        return path

    def _create(self, path: str, text: str) -> bool:
        """Start a new file. False if there is one."""
        if path in self._edits or self._read(path) is not None:
            return False
        self._edits[path] = Edit(path, None, text)
        return True

    def _change(self, path: str, change: Callable[[str], str]) -> bool:
        """Apply `change` on top of the file's earlier edits. False if that alters nothing."""
        if path not in self._edits:
            text = self._read_text(path)
            self._edits[path] = Edit(path, text, text)
        earlier = self._edits[path]
        changed = change(earlier.after)
        self._edits[path] = Edit(path, earlier.before, changed)
        return changed != earlier.after

    def _read_text(self, path: str) -> str:
        content = self._read(path)
        if content is None:
            raise UnsafeEdit(f"{path} cannot be read on this machine")
        try:
            return content.decode()
        except UnicodeDecodeError:
            raise UnsafeEdit(f"{path} is not UTF-8") from None

    @cached_property
    def _settings(self) -> dict[str, Any]:
        """What dbt_project.yml says. If it cannot be read, dbt's defaults are assumed."""
        try:
            settings = load_limited(self._read_text("dbt_project.yml"))
        except (UnsafeEdit, yaml.YAMLError):
            log_handled()
            return {}
        return settings if isinstance(settings, dict) else {}

    @property
    def _dbt_version(self) -> tuple[int, ...]:
        numbers = re.findall(r"\d+", self.dbt.dbt_version)
        return tuple(int(number) for number in numbers[:3])

    @property
    def _nests_arguments(self) -> bool:
        """dbt wants a test's arguments under `arguments` from 1.10.8, unless the project opts out or in."""
        flags = self._settings.get("flags") or {}
        return bool(flags.get("require_generic_test_arguments_property", self._dbt_version >= (1, 10, 8)))


def _entry_of(node: DbtNode) -> tuple[str, ...]:
    """The sections and names that lead to the node in a properties file."""
    section = f"{node.resource_type}s"
    if node.source_name:
        return section, node.source_name, "tables", node.name
    return section, node.name
