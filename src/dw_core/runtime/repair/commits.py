"""Name the commits that made an edit. Only a history that reaches back to the last good text names any."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from dw_core.config.yaml_limits import load_limited
from dw_core.errors import log_handled
from dw_core.incidents.diagnosis import Edit, EditedCode, Finding
from dw_core.runtime.repair.dbt_files import reader_of
from dw_core.runtime.repair.git_history import Commit, GitHistory

if TYPE_CHECKING:
    from dw_core.repairs.edits.project_files import Reader

_PROJECT_FILE = "dbt_project.yml"
_Test = Callable[[bytes], bool]


@dataclass(frozen=True)
class _FileChange:
    """How a file got from its last good text to the faulty one."""

    commits: tuple[Commit, ...] = ()
    """Oldest first."""
    uncommitted: bool = False
    last_good: Commit | None = None


def with_commits(finding: Finding, dbt_folder: Path | None) -> Finding:
    """The finding with the commits of its edit. It comes back as it is if git does not tell."""
    edit = finding.edit
    if edit is None or dbt_folder is None:
        return finding
    history, read = GitHistory(dbt_folder), reader_of(dbt_folder)
    changes = []
    located = []
    for code in edit.code:
        change = _code_change(history, read, code)
        changes.append(change)
        if change.last_good:
            code = replace(code, commit_before=change.last_good.short_hash)
        located.append(code)
    if not edit.code:
        changes.append(_variable_change(history, read, edit))

    commits: list[str] = []
    for change in changes:
        commits += [str(commit) for commit in change.commits if str(commit) not in commits]
    uncommitted = any(change.uncommitted for change in changes)
    return replace(
        finding, edit=replace(edit, code=tuple(located), commits=tuple(commits), uncommitted=uncommitted)
    )


def _code_change(history: GitHistory, read: Reader, code: EditedCode) -> _FileChange:
    current = read(code.path) if code.path else None
    if not code.path or current is None:
        return _FileChange()

    def is_good(content: bytes) -> bool:
        return _has_text(content, code, code.before) or _has_checksum(content, code.checksum_before)

    def is_faulty(content: bytes) -> bool:
        if code.after:
            return _has_text(content, code, code.after)
        return _plain(content) == _plain(current) and not is_good(content)

    return _change_between(history, code.path, current, is_good, is_faulty)


def _change_between(
    history: GitHistory, path: str, current: bytes, is_good: _Test, is_faulty: _Test
) -> _FileChange:
    """Walk back through a file's versions: past any later ones, to the faulty one, and on to a good one."""
    found: list[Commit] = []
    is_committed = False
    for commit in history.commits(path):
        content = history.content(commit, path)
        if content is None:
            break
        if is_faulty(content):
            # The commits after this one left the faulty text as it was, so they are not the edit.
            found, is_committed = [commit], True
        elif not is_good(content):
            found.insert(0, commit)
        elif is_committed or is_faulty(current):
            return _FileChange(tuple(found), not is_committed, commit)
    return _FileChange()


def _variable_change(history: GitHistory, read: Reader, edit: Edit) -> _FileChange:
    """The last change to the project's `vars`, if the changed lines show its old and its new value.

    A variable may also come from the command line or the environment, of which git knows nothing.
    """
    current = read(_PROJECT_FILE)
    if current is None:
        return _FileChange()
    now = _variables(current)
    newer: Commit | None = None
    for commit in history.commits(_PROJECT_FILE):
        content = history.content(commit, _PROJECT_FILE)
        if content is None:
            break
        earlier = _variables(content)
        if earlier == now:
            newer = commit
        elif not _shows_change(edit, earlier, now):
            break
        elif newer:
            return _FileChange((newer,))
        else:
            return _FileChange(uncommitted=True)
    return _FileChange()


def _shows_change(edit: Edit, earlier: dict[str, list[str]], now: dict[str, list[str]]) -> bool:
    """Whether the values that a variable lost have left the SQL, and those that it gained have entered."""
    removed = "\n".join(line[1:] for line in edit.lines if line.startswith("-"))
    added = "\n".join(line[1:] for line in edit.lines if line.startswith("+"))
    for name in earlier.keys() & now.keys():
        lost = set(earlier[name]) - set(now[name])
        gained = set(now[name]) - set(earlier[name])
        have_left = all(_occurrences(value, removed) > _occurrences(value, added) for value in lost)
        have_entered = all(_occurrences(value, added) > _occurrences(value, removed) for value in gained)
        if (lost or gained) and have_left and have_entered:
            return True
    return False


def _occurrences(value: str, sql: str) -> int:
    return len(re.findall(rf"(?<![\w.]){re.escape(value)}(?![\w.])", sql))


def _variables(content: bytes) -> dict[str, list[str]]:
    """The values of each variable in a dbt_project.yml, as text."""
    try:
        settings = load_limited(content.decode(errors="replace"))
    except (yaml.YAMLError, ValueError):
        log_handled()
        return {}
    if not isinstance(settings, dict):
        return {}
    return _flattened("vars", settings.get("vars"))


def _flattened(name: str, value: Any) -> dict[str, list[str]]:
    if isinstance(value, list):
        return {name: [str(item) for item in value]}
    if not isinstance(value, dict):
        return {name: [str(value)]}
    values = {}
    for key, inner in value.items():
        values.update(_flattened(f"{name}.{key}", inner))
    return values


def _has_text(content: bytes, code: EditedCode, text: str) -> bool:
    wanted = _plain(text.encode(errors="replace"))
    if not wanted:
        return False
    if code.is_whole_file:
        return wanted == _plain(content)
    return wanted in _plain(content)


def _has_checksum(content: bytes, checksum: str) -> bool:
    """dbt hashes a file without the space around it, and with the line endings of its own checkout."""
    plain = _plain(content)
    for spelling in (content, content.strip(), plain, plain.replace(b"\n", b"\r\n")):
        if hashlib.sha256(spelling).hexdigest() == checksum:
            return True
    return False


def _plain(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n").strip()
