"""Whether a key under `tables` is one table's name or a selector."""

from __future__ import annotations

import re

from dw_core.config.model import Config
from dw_core.errors import AmbiguousName, UnknownName
from dw_core.lineage.graph import Graph
from dw_core.lineage.selectable import SelectableProject
from dw_core.lineage.selectors import is_selector

# A colon follows a method, unless it follows a BigQuery project's domain, as in example.com:shop.
_SELECTOR_SYNTAX = re.compile(r"[+@,*?/]|(?:^|\s)(?:\w+|config\.[\w.]+):")


class TableKeys:
    """A key that is the name of something stays that name, whatever characters it has."""

    def __init__(self, graph: Graph, config: Config, dbt: SelectableProject) -> None:
        self._graph, self._dbt = graph, dbt
        self._asset_names: set[str] = set()
        for name, asset in config.lineage.items():
            self._asset_names.update(map(str.lower, (name, *asset.aliases)))

    def is_selector(self, key: str) -> bool:
        """Whether it is written as a selector, or is a dbt folder or package that no table is named after."""
        if key.lower() in self._asset_names or self._graph.has_name(key):
            return False
        if is_selector(key) and _SELECTOR_SYNTAX.search(key):
            return True
        try:
            return key.lower() in self._dbt.folders and self._graph.get(key) is None
        except (AmbiguousName, UnknownName):
            return False
