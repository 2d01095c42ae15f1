"""One side of a review, the base or the branch: a manifest and the files that go with it."""

from __future__ import annotations

import csv
import hashlib
import io
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sqlglot import Dialect

from dw_core.dbt.entries import Entries
from dw_core.dbt.entry import Entry, macros_of, parents_of
from dw_core.dbt.manifest import load_manifest, outline_of, project_of
from dw_core.errors import logged_and_ignored
from dw_core.lineage.dbt_project import DbtNode
from dw_core.lineage.graph import Graph, Node

# The real macro lists what the warehouse has built, which is not what the branch would build.
_STAR = """{% macro star(from, relation_alias=False, except=[], quote_identifiers=True) -%}
{{ relation_alias ~ '.' if relation_alias }}*{% if except %} except ({{ except | join(', ') }}){% endif %}
{%- endmacro %}"""
STAR_MACRO = "macro.dbt_utils.star"


class SeedFile(NamedTuple):
    columns: tuple[str, ...]
    digest: str


class Side:
    """A manifest's nodes by unique id, whichever target it is for."""

    def __init__(self, path: Path, folder: Path | None, other_folder: Path | None = None) -> None:
        """`folder` has this side's dbt_project.yml. Without one, the other side's stands in for it."""
        self.path, self.folder, self._other_folder = path, folder, other_folder
        manifest = load_manifest(path)
        self.outline = outline_of(manifest, (), path)
        self.entries = Entries(manifest)
        self.disabled = frozenset(manifest.get("disabled") or ())
        dbt = project_of(manifest, self.outline.home, folder or other_folder, None)
        macros = dict(dbt.macros)
        if STAR_MACRO in macros:
            macros[STAR_MACRO] = replace(macros[STAR_MACRO], sql=_STAR, macros=())
        self.dbt = replace(dbt, macros=macros)
        self.tables = dbt.by_unique_id
        self.dialect = dbt.adapter if dbt.adapter and Dialect.get(dbt.adapter) else ""

    @cached_property
    def graph(self) -> Graph:
        """Every entry by its unique id, with tests, exposures and metrics."""
        graph = Graph()
        for uid, entry in self.entries.all.items():
            graph.add(Node(uid))
            for parent in parents_of(entry):
                graph.link(parent, uid)
        # A source may name a table that a model builds.
        for uid, node in self.tables.items():
            if node.source_name and node.relation in self._builders:
                graph.link(self._builders[node.relation], uid)
        return graph

    @cached_property
    def _builders(self) -> dict[str | None, str]:
        return {node.relation: uid for uid, node in self.tables.items() if not node.source_name}

    def entry(self, uid: str) -> Entry:
        return self.entries.all[uid]

    def node(self, uid: str) -> DbtNode:
        """A table, or a hand-written test as if it were a model."""
        if uid in self.tables:
            return self.tables[uid]
        entry = self.entry(uid)
        return DbtNode(
            uid,
            entry["name"],
            "test",
            package=entry.get("package_name") or "",
            raw_code=entry.get("raw_code") or "",
            compiled_code=entry.get("compiled_code"),
            parents=parents_of(entry),
            macros=macros_of(entry),
        )

    def seed_file(self, uid: str) -> SeedFile | None:
        """A seed's header and digest, if the file that the manifest was made from can be found."""
        node = self.tables[uid]
        folders = [self.folder]
        if node.checksum:  # It tells whether a file from anywhere else is the same.
            folders += [self._other_folder, Path(self.entry(uid).get("root_path") or ".")]
        for folder in filter(None, folders):
            with logged_and_ignored(OSError, ValueError, csv.Error):
                file = (folder / (node.path or "")).resolve()
                if not file.is_relative_to(folder.resolve()) or not file.is_file():
                    continue
                text = file.read_bytes().decode()
                if node.checksum is None or node.checksum in _checksums(text):
                    delimiter = str(node.config.get("delimiter") or ",")[0]
                    rows = csv.reader(io.StringIO(text.lstrip("\ufeff"), newline=""), delimiter=delimiter)
                    return SeedFile(tuple(name.strip() for name in next(rows, ())), _checksums(text)[0])
        return None


def project_folder(manifest: Path) -> Path | None:
    """The nearest folder, from the manifest's own upwards, that has a dbt_project.yml."""
    for folder in manifest.resolve().parents:
        if (folder / "dbt_project.yml").is_file():
            return folder
    return None


def _checksums(text: str) -> list[str]:
    """Versions of dbt differ in what they strip from a seed before they hash it."""
    forms = (text, text.strip(), text.replace("\r\n", "\n"), text.replace("\r\n", "\n").strip())
    return [hashlib.sha256(form.encode()).hexdigest() for form in forms]
