"""Which of a dbt project's models are marts, by the names and folders that dbt's users commonly choose."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from dw_core.lineage.dbt_project import DbtNode, DbtProject
from dw_core.lineage.graph import Graph, Node

_PREPARATION = re.compile(r"[\d_]*(staging|stage|stg|base|intermediate|int)(_.*)?", re.IGNORECASE)
_MARTS = re.compile(r"[\d_]*marts?", re.IGNORECASE)


def marts_of(graph: Graph, dbt: DbtProject) -> list[Node]:
    """The project's own models, less those that only prepare data. Those that consumers read come first."""

    def readers(node: Node) -> int:
        return sum(graph.nodes[child].consumer for child in graph.children(node.id))

    models = _own_models(graph, dbt)
    marts = [node for node in models if readers(node) or not _prepares(dbt.nodes[node.id])]
    return sorted(marts or models, key=lambda node: (-readers(node), node.id))


def mart_folders(graph: Graph, dbt: DbtProject) -> list[str]:
    """The folders in which a new model is likely to be a mart. None of them lies within another."""
    models = [dbt.nodes[node.id] for node in _own_models(graph, dbt)]
    all_are_marts = not any(map(_prepares, models))
    folders: set[PurePosixPath] = set()
    for model in models:
        if model.path and not _prepares(model):
            folder = _mart_folder(PurePosixPath(model.path).parent)
            if len(folder.parts) > 1 or (folder.parts and all_are_marts):
                folders.add(folder)
    return sorted(str(folder) for folder in folders if folders.isdisjoint(folder.parents))


def _own_models(graph: Graph, dbt: DbtProject) -> list[Node]:
    models = [node for node in graph.nodes.values() if node.kind == "model" and node.relation]
    return [node for node in models if dbt.nodes[node.id].own]


def _prepares(model: DbtNode) -> bool:
    """The nearest folder that says either decides. Without one, the model's name does."""
    for folder in reversed(model.fqn[1:-1]):
        if _PREPARATION.fullmatch(folder):
            return True
        if _MARTS.fullmatch(folder):
            return False
    return bool(_PREPARATION.fullmatch(model.name))


def _mart_folder(folder: PurePosixPath) -> PurePosixPath:
    """The first folder on the way that is named for marts, else the one just below `models`."""
    for length, name in enumerate(folder.parts, start=1):
        if _MARTS.fullmatch(name):
            return PurePosixPath(*folder.parts[:length])
    return PurePosixPath(*folder.parts[:2])
