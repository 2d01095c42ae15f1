"""Which member's dbt project a run, or a file of results, is from."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from dw_core.dbt import results as dbt
from dw_core.errors import DwError, logged_and_ignored
from dw_core.names import DEFAULT_WAREHOUSE, split_prefix
from dw_core.runtime.catalog import manifest_outline, manifest_path
from dw_core.runtime.project import Project
from dw_core.words import listed


def member_of_run(
    project: Project, select: str, exclude: str | None, results: str | os.PathLike[str] | None
) -> tuple[Project, str, str | None]:
    """The member that the selector names, else whose manifest lies beside the results. Then its arguments."""
    beside = next(iter(_with_folder(project, results)), project.members[DEFAULT_WAREHOUSE])
    member, select = _only_member(project, select) or (beside, select)
    _require_own_folder(project, member, results)
    return member, select, _excluded(project, member, exclude)


def member_of_results(
    project: Project,
    results: dbt.Artifact,
    manifest: dbt.Artifact | None,
    select: str | None,
    exclude: str | None,
) -> tuple[Project, str | None, str | None]:
    """The member that `select` names, else whose manifest is beside the files or has their nodes."""
    if select and (named := _only_member(project, select)):
        member, select = named
        _require_own_folder(project, member, results)
    else:
        found = _with_folder(project, results) or _with_folder(project, manifest)
        found = found or _with_nodes(project, results)
        if len(found) > 1:
            names = listed([each.member_name for each in found])
            raise DwError(
                f"dbt's results may be from {names}, so nothing was stored. "
                "Pass as the manifest the one that dw.yml names for that warehouse."
            )
        member = found[0] if found else project.members[DEFAULT_WAREHOUSE]
    return member, select, _excluded(project, member, exclude)


def _only_member(project: Project, select: str) -> tuple[Project, str] | None:
    """One run of dbt is in one member, so a prefix counts for the whole selector. None if it has none."""
    parts = project.prefixes.divide(select)
    named = [entry for entry in parts if entry != DEFAULT_WAREHOUSE]
    if len(named) > 1:
        raise DwError(
            f"One run of dbt is in one project, and this selects in {listed(named)}. Take each apart."
        )
    if not named and not _has_prefix(project, select):
        return None
    return project.members[named[0] if named else DEFAULT_WAREHOUSE], " ".join(parts.values())


def _has_prefix(project: Project, select: str) -> bool:
    return split_prefix(select.strip())[0] in project.members


def _excluded(project: Project, member: Project, exclude: str | None) -> str | None:
    parts = project.prefixes.divide(exclude) if exclude else {}
    return (
        " ".join(text for entry, text in parts.items() if entry in (member.member_name, DEFAULT_WAREHOUSE))
        or None
    )


def _with_folder(project: Project, file: dbt.Artifact | None) -> list[Project]:
    """The members whose manifest is in the same folder as a file."""
    if file is None or isinstance(file, Mapping):
        return []
    folder = Path(file).resolve().parent
    manifests = {member: manifest_path(member) for member in project.members.values()}
    return [member for member, path in manifests.items() if path and path.resolve().parent == folder]


def _require_own_folder(project: Project, member: Project, results: dbt.Artifact | None) -> None:
    """One dbt project may build the same tables in two warehouses, and its results do not say in which."""
    owners = _with_folder(project, results)
    if owners and member not in owners:
        raise DwError(
            f"These results lie beside the manifest of {owners[0].member_name}, and the selector is for "
            f"{member.member_name}. Correct its prefix."
        )


def _with_nodes(project: Project, results: dbt.Artifact) -> list[Project]:
    """The members whose manifests have the most of the dbt packages that the results are about."""
    document = dbt.load(results, "results", "run_results.json or sources.json")
    packages = {_package(str(result.get("unique_id"))) for result in document["results"]}
    counts = {}
    for member in project.members.values():
        with logged_and_ignored(DwError):  # A manifest that cannot be read is reported to whoever needs it.
            if outline := manifest_outline(member):
                counts[member] = len(packages & {_package(node.unique_id or "") for node in outline.nodes})
    most = max(counts.values(), default=0)
    return [member for member, count in counts.items() if count and count == most]


def _package(unique_id: str) -> str:
    return unique_id.partition(".")[2].partition(".")[0]
