"""The step for a diff that an owner supplies."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from dw_core.approvals.identity import Person
from dw_core.errors import DwError, Refused
from dw_core.incidents.plan import Signal, Step
from dw_core.lineage.dbt_project import DbtProject
from dw_core.repairs.edits.diffs import Hunk, Patch, apply_patch, read_diff
from dw_core.repairs.edits.project_files import Reader
from dw_core.repairs.edits.text import checksum
from dw_core.repairs.plan.drafts import REVERT

LONGEST_DIFF = 1_000_000


def diff_step(diff: str, person: Person, dbt: DbtProject, read: Reader) -> tuple[Step, tuple[str, ...]]:
    """The step, and the models and seeds whose files it changes."""
    if len(diff) > LONGEST_DIFF or "\0" in diff:
        raise Refused("The diff is binary or over 1 MB. Open a pull request, and attach its address instead.")
    diff = diff if diff.endswith("\n") else diff + "\n"
    patches = read_diff(diff)
    files = {node.path: table for table, node in dbt.nodes.items() if node.own and not node.source_name}
    signals: list[Signal] = []
    fixes, touched = [], []
    for patch in patches:
        # The diff may start at the repository's root, which this machine's copy need not have.
        parts = PurePosixPath(patch.old_path or patch.path).parts
        endings = ["/".join(parts[start:]) for start in range(len(parts))]
        path = next((e for e in endings if e in files or read(e) is not None), None)
        content = read(path) if path else None
        before = _text_before(patch, content) if content is not None else None
        if path in files:
            touched.append(files[path])
        if path in files or not _is_test(parts):
            fixes.append(patch)
            if path and before is not None:
                signals.append(Signal("file_changed", path, checksum(before.encode()), len(signals)))
    names = ", ".join(patch.path for patch in patches[:5]) + (", and more" if len(patches) > 5 else "")
    step = Step(
        "diff", "diff", f"Apply the diff that {person.name} attached: {names}.", (person.name,), diff, REVERT
    )
    return replace(step, blocking=bool(fixes), signals=tuple(signals), attached=True), tuple(touched)


def _text_before(patch: Patch, content: bytes) -> str:
    """`git diff` is made from a working copy that has the change, and that may be the copy seen here."""
    text = content.decode(errors="replace")
    if patch.old_path is None:
        return ""
    backwards = replace(patch, hunks=tuple(Hunk(hunk.line, hunk.new, hunk.old) for hunk in patch.hunks))
    # At a file's end both directions can fit. The one that must match more lines is the surer.
    grows = sum(len(hunk.new) - len(hunk.old) for hunk in patch.hunks) > 0
    for direction in (backwards, patch) if grows else (patch, backwards):
        with suppress(DwError):
            result = apply_patch(direction, text)
            return result if direction is backwards else text
    raise Refused(f"The diff does not apply to {patch.path}. Make it again from the deployed version.")


def _is_test(parts: tuple[str, ...]) -> bool:
    is_properties = parts[-1].endswith((".yml", ".yaml", ".md")) and parts[-1] != "dbt_project.yml"
    return is_properties or not {"tests", "data_tests", "data-tests"}.isdisjoint(parts[:-1])
