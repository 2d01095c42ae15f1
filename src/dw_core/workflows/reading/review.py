"""Review a branch of a dbt project against its base. Nothing is stored or held."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from dw_core import progress
from dw_core.errors import DwError, UnknownName, did_you_mean
from dw_core.lineage.imported import Imported
from dw_core.review.breaks import BreakFinder
from dw_core.review.builds import Builds
from dw_core.review.classify import Classifier
from dw_core.review.consumers import consumers_by_table
from dw_core.review.findings import BuiltTable, Change, Review
from dw_core.review.incidents import touched_incidents
from dw_core.review.models import Models
from dw_core.review.notes import notes_on
from dw_core.review.reach import reached_by
from dw_core.review.sensitive import new_sensitive_columns
from dw_core.review.settings import has_store, production_of
from dw_core.review.side import Side, project_folder
from dw_core.runtime.catalog import dbt_folder, imported_by_tool, manifest_path
from dw_core.runtime.ledger import list_incidents
from dw_core.runtime.project import Project


def review(
    project: Project,
    base: Path,
    manifest: Path | None = None,
    *,
    data: bool = False,
    allow: Collection[str] = (),
) -> Review:
    """Compare two manifests. With `data`, the branch's build is also compared and checked.

    `manifest` is the branch's: by default that of dw.yml, else target/manifest.json. What `allow` names
    does not block.
    """
    before, after = _sides(project, base, manifest)
    allowed = {_unique_id(name, before, after) for name in allow}
    with progress.step("Reviewing"), production_of(project, before.path, after.folder) as production:
        old, new = Models(before, after), Models(after, before)
        classifier = Classifier(old, new)
        changes = classifier.changes()
        builds = None
        if data:
            # The warehouse knows the columns and types that the SQL does not tell, so classify again.
            old, new = Models(before, after), Models(after, before)
            builds = Builds(production, old, new)
            builds.find(_substantial(changes))
            changes = Classifier(old, new).changes()

        imported, unseen = _imported(production)
        consumers = consumers_by_table(before, after, production.config, production.document, imported)
        changes = BreakFinder(old, new, consumers).with_breaks(changes)
        reaches = reached_by(changes, old, new, consumers)
        sensitive = new_sensitive_columns(changes, old, new)
        tables: list[BuiltTable] = []
        if builds:
            wanted = after.graph.in_build_order({*_substantial(changes), *(each.id for each in reaches)})
            builds.find(wanted)
            tables = builds.judge(wanted, _substantial(changes))

        notes = notes_on(before, after, changes, classifier.uncompared) + unseen
        incidents = []
        try:
            if has_store(production):
                incidents = touched_incidents(list_incidents(production), changes, before, after, tables)
            elif data:
                notes.append(
                    "There is no store, so the data was compared and not judged. Set `store` in dw.yml."
                )
        except DwError as error:
            notes.append(f"Open incidents were not looked at. {error}")
    return Review(
        tuple(replace(change, allowed=change.id in allowed) for change in changes),
        tuple(reaches),
        tuple(sensitive),
        tuple(replace(table, allowed=table.id in allowed) for table in tables),
        tuple(incidents),
        tuple(notes),
        after.dbt.name or "",
    )


def _imported(production: Project) -> tuple[dict[str, Imported], list[str]]:
    """The imported consumers, or a note on why the review does without them."""
    if production.config.import_consumers is None:
        return {}, []
    reason = "There is no store. Set `store` in dw.yml."
    try:
        if has_store(production):
            with production.store.read() as connection:
                return imported_by_tool(production, connection), []
    except DwError as error:
        reason = str(error)
    return {}, [f"Imported consumers were not looked at. {reason}"]


def _sides(project: Project, base: Path, manifest: Path | None) -> tuple[Side, Side]:
    folder = None if manifest else dbt_folder(project)
    manifest = manifest or manifest_path(project) or project.root / "target/manifest.json"
    base = base / "manifest.json" if base.is_dir() else base
    for path, remedy in (
        (base, "Give --base the manifest.json of the main branch."),
        (manifest, "Run `dbt parse` on the branch, or give --manifest."),
    ):
        if not path.is_file():
            raise DwError(f"There is no {path}. {remedy}")
    if base.samefile(manifest):
        raise DwError(f"{base} is the branch's own manifest. Give --base that of the main branch.")
    folder = folder or project_folder(manifest) or dbt_folder(project)
    base_folder = project_folder(base)
    if folder and base_folder and base_folder.samefile(folder):
        base_folder = None  # A manifest that was copied into the branch's checkout.
    before, after = Side(base, base_folder, folder), Side(manifest, folder, base_folder)
    if (
        before.tables
        and after.tables
        and before.dbt.name != after.dbt.name
        and not before.tables.keys() & after.tables.keys()
    ):
        raise DwError(
            f"{base} is of the dbt project {before.dbt.name}, not {after.dbt.name}. Correct --base."
        )
    before.link_by_name(after)
    after.link_by_name(before)
    return before, after


def _substantial(changes: Sequence[Change]) -> list[str]:
    return [change.id for change in changes if change.kind not in ("cosmetic", "removed")]


def _unique_id(name: str, before: Side, after: Side) -> str:
    for side in (after, before):
        node = side.outline.graph().get(name)
        if node and node.unique_id:
            return node.unique_id
    hint = did_you_mean(name, (node.name for node in after.tables.values())) or " Give a dbt name."
    raise UnknownName(f'--allow: no model "{name}".{hint}')
