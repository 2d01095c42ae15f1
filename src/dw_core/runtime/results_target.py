"""Whether dbt's results are from the target of the project's environment."""

from __future__ import annotations

from collections.abc import Collection

from dw_core.dbt.entries import Entries
from dw_core.dbt.entry import is_table_name, parents_of, relation_of
from dw_core.dbt.results import Entry
from dw_core.dbt.targets import change_of_target, main_schema
from dw_core.errors import WrongTarget
from dw_core.names import table_id
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.runtime.renames.follow import follow_renames, remember
from dw_core.runtime.target import Target
from dw_core.store.known_models import KnownModel

_REMEDY = "Nothing was stored. Pass this environment's results, or choose theirs with DW_ENVIRONMENT."


def require_own_results(project: Project, results: Entry, manifest: Entry) -> None:
    """Raise WrongTarget unless `results` and their `manifest` are this environment's.

    If they are, the store follows that manifest's renames, so that the results find their tables' history.
    """
    catalog = catalog_of(project)
    theirs = _target_of(manifest, catalog.graph.home)
    if catalog.outline:
        ours = Target.of(catalog.outline)
        if change_of_target(ours.places, theirs.places):
            raise WrongTarget(
                f"dbt's results are from a target that builds in {main_schema(theirs.places)}, and "
                f"`dbt.manifest` builds in {main_schema(ours.places)}. {_REMEDY}"
            )
    if _ran_elsewhere(results, manifest, theirs):
        raise WrongTarget(
            "dbt's results are from another target than the manifest, which was written by another run "
            f"of dbt. {_REMEDY}"
        )
    if catalog.outline:
        follow_renames(project)
    else:  # dw.yml names no manifest, so the store goes by those that come with results.
        remember(project, theirs)


def _target_of(manifest: Entry, home: Collection[str]) -> Target:
    entries = Entries(dict(manifest))
    models = {}
    for unique_id, entry in entries.built.items():
        relation = relation_of(entry)
        if relation and is_table_name(relation):
            models[unique_id] = KnownModel(table_id(relation, home), relation, "", None)
    return Target(entries.project or "", models, "The manifest of dbt's results")


def _ran_elsewhere(results: Entry, manifest: Entry, target: Target) -> bool:
    """`dbt parse` writes a manifest, and leaves the results of the run before it in the same folder."""
    if _invocation(results) == _invocation(manifest):
        return False
    built, tests_name_theirs = {}, []
    for result in results["results"]:
        unique_id, code = result.get("unique_id"), result.get("compiled_code")
        if unique_id in target.places and is_table_name(result.get("relation_name") or ""):
            built[unique_id] = result["relation_name"]
        elif code and (test := manifest["nodes"].get(unique_id)):
            tested = [target.places[parent] for parent in parents_of(test) if parent in target.places]
            tests_name_theirs += [relation in code for relation in tested]
    if built:
        return change_of_target(built, target.places) is not None
    return bool(tests_name_theirs) and not any(tests_name_theirs)


def _invocation(artifact: Entry) -> object:
    return (artifact.get("metadata") or {}).get("invocation_id")
