"""The remedy for an edit: take it back."""

from __future__ import annotations

import shlex
from functools import partial

from dw_core.incidents.diagnosis import Edit, EditedCode, Finding
from dw_core.repairs.edits.reverts import put_back
from dw_core.repairs.plan.drafts import FileFix, PlanDraft

_IF_MEANT = "If the edit is meant, accept the data instead."


def revert_edit(draft: PlanDraft, finding: Finding, edit: Edit) -> None:
    """Put back what was edited, in the diff where that is certain, and otherwise by asking its owner."""
    table = finding.table
    if not edit.code:
        text = (
            f"No file of {draft.name(table)} has changed, but its SQL has. Put back the variable or setting "
            "that it reads, before the rebuild is approved, and amend the plan with --add for any other "
            "model that reads it. If the change is meant, accept the data instead."
        )
        draft.advise(table, text, finding.query)
        return
    fixes = []
    for code in edit.code:
        if _can_be_put_back(code) and code.path:
            revert = partial(put_back, before=code.before, after=code.after, is_whole_file=code.is_whole_file)
            fixes.append(FileFix(code.path, _revert_sentence(code), revert))
    draft.fix_files(table, fixes, _IF_MEANT)
    for code in edit.code:
        if code.path is None:
            draft.advise(table, _package_advice(code), finding.query)
        elif code.resource_type == "seed":
            draft.ask(table, _seed_advice(code, code.path), path=code.path, query=finding.query)
        elif _can_be_put_back(code):
            continue
        elif code.before and code.after:
            text = f"The settings of {_title(code)} have changed outside its file. Put them back. {_IF_MEANT}"
            draft.advise(table, text, finding.query)
        elif not fixes:
            text = f"Undo the edit to {_title(code)} in {code.path}. dw-gate does not have its earlier text."
            draft.ask(table, f"{text} {_IF_MEANT}", path=code.path, query=finding.query)
        else:  # Most often a new macro, which nothing calls once the model is put back.
            draft.advise(table, f"The diff leaves {_title(code)} alone, which is new or has changed too.")


def _can_be_put_back(code: EditedCode) -> bool:
    return bool(code.before and code.after) and code.before != code.after


def _title(code: EditedCode) -> str:
    """Such as `the macro to_dollars`."""
    name = code.unique_id.split(".", 2)[-1]
    return f"the {code.resource_type} {name}"


def _revert_sentence(code: EditedCode) -> str:
    return f"Put {_title(code)} back as it was at the last good build, in {code.path}."


def _package_advice(code: EditedCode) -> str:
    return (
        f"An installed package has changed {_title(code)}. Go back to the package's earlier version and "
        "run `dbt deps`, before the rebuild is approved. If the change is meant, accept the data instead."
    )


def _seed_advice(code: EditedCode, path: str) -> str:
    """A command, and no diff, since a diff would hold the seed's rows."""
    opening = f"Put {_title(code)} back as it was at the last good build"
    if code.commit_before:
        command = f"git restore --source={code.commit_before} -- {shlex.quote(path)}"
        return f"{opening}: run `{command}` in the dbt project's folder, or correct its rows. {_IF_MEANT}"
    return f"{opening}, or correct its rows. `git log -- {shlex.quote(path)}` lists its versions. {_IF_MEANT}"
