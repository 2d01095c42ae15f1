"""The step for a diff that an owner supplies."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace
from pathlib import PurePosixPath

from dw_core.approvals.identity import Person
from dw_core.errors import Refused
from dw_core.incidents.plan import Signal, Step
from dw_core.lineage.dbt_project import DbtProject
from dw_core.repairs.edits.diffs import Patch, read_diff, text_before
from dw_core.repairs.edits.project_files import Reader
from dw_core.repairs.edits.text import checksum
from dw_core.repairs.plan.drafts import REVERT

LONGEST_DIFF = 1_000_000
_MOST_NAMED = 5
_TEST_FOLDERS = {"tests", "data_tests", "data-tests"}


def diff_step(diff: str, person: Person, dbt: DbtProject, read: Reader) -> tuple[Step, tuple[str, ...]]:
    """The step, and the models and seeds whose files it changes. Raises DwError if it does not apply.

    The rebuild waits for it, unless it changes only tests and YAML.
    """
    if len(diff) > LONGEST_DIFF or "\0" in diff:
        raise Refused("The diff is binary or over 1 MB. Open a pull request, and attach its address instead.")
    if not diff.endswith("\n"):
        diff += "\n"
    patches = read_diff(diff)
    tables = {node.path: table for table, node in dbt.nodes.items() if node.own and not node.source_name}
    signals: list[Signal] = []
    changed_tables = []
    has_fix = False
    for patch in patches:
        if not patch.hunks and patch.old_path == patch.new_path:  # A file's mode changes no rows.
            continue
        path_in_diff = PurePosixPath(patch.old_path or patch.path)
        path = _path_in_project(path_in_diff, tables, read)
        signal = _arrival_signal(patch, path, read)
        if path in tables and not patch.is_copy:
            changed_tables.append(tables[path])
        elif _is_test_or_properties(PurePosixPath(patch.path) if patch.is_copy else path_in_diff):
            continue
        has_fix = True
        if signal:
            signals.append(replace(signal, fault=len(signals)))
    step = Step(
        id="diff",
        kind="diff",
        text=f"Apply the diff that {person.name} attached: {_file_names(patches)}.",
        owners=(person.name,),
        body=diff,
        undo=REVERT,
        blocking=has_fix,
        signals=tuple(signals),
        attached=True,
    )
    return step, tuple(changed_tables)


def _path_in_project(path: PurePosixPath, known: Container[str | None], read: Reader) -> str | None:
    """The longest ending of `path` that names a file of the dbt project.

    The diff may start at the repository's root, which this machine's copy need not have.
    """
    for start in range(len(path.parts)):
        ending = "/".join(path.parts[start:])
        if ending in known or read(ending) is not None:
            return ending
    return None


def _arrival_signal(patch: Patch, path: str | None, read: Reader) -> Signal | None:
    """How to see that the patch was applied, or None if its file is not on this machine."""
    if path is None:
        return None
    content = read(path)
    if content is None:
        return None
    if patch.is_copy or not patch.hunks:
        return _rename_signal(patch, path)
    # `git diff` is made from a working copy that has the change, and that may be the copy seen here.
    before = text_before(patch, content.decode(errors="replace"))
    if before is None:
        raise Refused(f"The diff does not apply to {patch.path}. Make it again from the deployed version.")
    return Signal("file_changed", path, checksum(before.encode()))


def _rename_signal(patch: Patch, old_path: str) -> Signal | None:
    """A file that is copied or only renamed shows under its new name, if that is in the project."""
    project_folder = (patch.old_path or "").removesuffix(old_path)
    if not (patch.old_path and patch.new_path) or not patch.path.startswith(project_folder):
        return None
    return Signal("file_changed", patch.path.removeprefix(project_folder))


def _is_test_or_properties(path: PurePosixPath) -> bool:
    """Whether a change to the file leaves every table's rows as they are."""
    is_properties = path.name.endswith((".yml", ".yaml", ".md")) and path.name != "dbt_project.yml"
    return is_properties or not _TEST_FOLDERS.isdisjoint(path.parent.parts)


def _file_names(patches: list[Patch]) -> str:
    names = [patch.path for patch in patches[:_MOST_NAMED]]
    if len(patches) > _MOST_NAMED:
        names.append("and more")
    return ", ".join(names)
