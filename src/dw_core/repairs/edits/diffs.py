"""Write, read and apply unified diffs, as git does."""

from __future__ import annotations

import codecs
import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from dw_core.errors import DwError, log_handled
from dw_core.repairs.edits.text import lines_of, newline_of

if TYPE_CHECKING:
    import unidiff.patch

_NO_FILE = "/dev/null"
_NO_NEWLINE = "\\ No newline at end of file"
_GIT_SECTION = re.compile(r"^(?=diff --git )", re.MULTILINE)
_FILE_NAMES = re.compile(r"^--- .*\n\+\+\+ ", re.MULTILINE)
_RENAME_OR_COPY = re.compile(r"^(rename|copy) from (.+)\n\1 to (.+)", re.MULTILINE)
_MODE = re.compile(r"^(new mode|new file mode|deleted file mode|index \S+) (\d{6})\r?$", re.MULTILINE)
_BINARY = re.compile(r"^(GIT binary patch|Binary files .* differ)\r?$", re.MULTILINE)
_AS_PULL_REQUEST = "Open a pull request, and attach its address instead."
_REMEDY = "Make it again with `git diff`."


@dataclass(frozen=True)
class Edit:
    """One file's whole text, before and after a change."""

    path: str
    """From the dbt project's folder."""
    before: str | None
    """None for a new file."""
    after: str


@dataclass(frozen=True)
class Hunk:
    """Neighbouring lines of a file, with their endings, and the lines that replace them."""

    line: int
    """The index of the first old line."""
    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Patch:
    """What a diff does to one file. A path is None where the file does not exist."""

    old_path: str | None
    new_path: str | None
    hunks: tuple[Hunk, ...]
    """Empty if no text changes: the file is only renamed, copied or given a mode, or is empty."""
    is_copy: bool = False
    """Whether the old file stays."""
    mode: str | None = None
    """As git writes it, such as 100755, if the diff says."""

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""


def write_diff(edits: Iterable[Edit], folder: str | None) -> str:
    """One diff of all the edits. A plan's digest covers this text, so its form must not change.

    `folder` is the dbt project's place in its repository, or None if that is not known.
    git takes the paths under a `diff --git` line from the repository's root, and all others from the
    working folder. So either form applies in the dbt project's folder, and the first also above it.
    """
    lines = []
    for edit in sorted(edits, key=lambda edit: edit.path):
        if edit.before != edit.after:
            lines += _header_lines(edit, folder)
            lines += _hunk_lines(edit)
    return "".join(lines)


def is_rooted(diff: str) -> bool:
    """Whether the diff's paths start at the repository's root."""
    return _GIT_SECTION.search(diff) is not None


def read_diff(diff: str) -> list[Patch]:
    """A patch for each file that the diff changes. Raises DwError if it has none, or one that is no text."""
    patches = []
    lines_above = 0
    for section in _GIT_SECTION.split(diff):
        if _BINARY.search(section):
            raise DwError(f"The diff changes a binary file. {_AS_PULL_REQUEST}")
        # unidiff prefers the names on a `diff --git` line to those on `---` and `+++`, and misreads them
        # if they have spaces or the diff has CRLF endings. So it is given only what follows git's header.
        names = _FILE_NAMES.search(section)
        header = section[: names.start()] if names else section
        edited = _read_patches(section[len(header) :], lines_above + header.count("\n"))
        patches += _with_header(header, edited)
        lines_above += section.count("\n")
    if not patches:
        raise DwError(f"This is not a unified diff, or it changes no text. {_REMEDY}")
    return patches


def apply_patch(patch: Patch, text: str | None) -> str:
    """The file's text after the patch. `text` is None for a file that does not exist.

    Each hunk goes where its lines are, nearest to where it says. The file keeps its line endings.
    """
    if text is None and patch.old_path is not None:
        raise DwError(f"The diff does not apply: {patch.path} is missing.")
    if text is not None and patch.old_path is None:
        raise DwError(f"The diff does not apply: {patch.path} exists.")
    lines = lines_of(text or "")
    bare_lines = _without_endings(lines)
    patched: list[str] = []
    done = 0
    for hunk in patch.hunks:
        start = _locate(hunk, bare_lines, done)
        if start is None:
            raise DwError(f"The diff does not apply: {patch.path} differs near line {hunk.line + 1}.")
        patched += lines[done:start]
        patched += _with_file_endings(hunk, lines, start)
        done = start + len(hunk.old)
    return "".join(patched + lines[done:])


def text_before(patch: Patch, text: str) -> str | None:
    """The file as it was before the patch, whether or not `text` has it already. None if neither fits."""
    if patch.old_path is None:
        return ""
    with_patch = _try_patch(patch, text)
    without_patch = _try_patch(_reversed(patch), text)
    if with_patch is None:
        return without_patch
    # At a file's end both directions can fit. The one that must match more lines is the surer.
    growth = sum(len(hunk.new) - len(hunk.old) for hunk in patch.hunks)
    if growth > 0 and without_patch is not None:
        return without_patch
    return text


def _reversed(patch: Patch) -> Patch:
    hunks = tuple(Hunk(hunk.line, old=hunk.new, new=hunk.old) for hunk in patch.hunks)
    return replace(patch, hunks=hunks)


def _try_patch(patch: Patch, text: str) -> str | None:
    """The patched text, or None if the patch does not fit it."""
    try:
        return apply_patch(patch, text)
    except DwError:
        log_handled()
        return None


def _header_lines(edit: Edit, folder: str | None) -> list[str]:
    path = PurePosixPath(folder or "", edit.path)
    old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    lines = []
    if folder is not None:
        lines.append(f"diff --git {old_name} {new_name}\n")
        if edit.before is None:
            lines.append("new file mode 100644\n")
    if " " in new_name:  # A tab shows where such a name ends.
        old_name, new_name = f"{old_name}\t", f"{new_name}\t"
    if edit.before is None:
        old_name = _NO_FILE
    return [*lines, f"--- {old_name}\n", f"+++ {new_name}\n"]


def _hunk_lines(edit: Edit) -> list[str]:
    _, _, *changes = difflib.unified_diff(lines_of(edit.before or ""), lines_of(edit.after))
    lines = []
    for line in changes:
        lines.append(line)
        if not line.endswith("\n"):
            lines.append(f"\n{_NO_NEWLINE}\n")
    return lines


def _quoted(name: str) -> str:
    """The name in git's C-style quotes, if it needs them."""
    escaped = re.sub(r'["\\\x00-\x1f]', lambda match: f"\\{ord(match[0]):03o}", name)
    if escaped == name:
        return name
    return f'"{escaped}"'


def _read_patches(text: str, lines_above: int) -> list[Patch]:
    """The patches in a part of a diff. `lines_above` lets an error name the line in the whole."""
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    # GNU diff translates this marker, and unidiff knows it only in English.
    text = re.sub(r"(?m)^\\.*", lambda _: _NO_NEWLINE, text)
    # With one line past the end, the line at fault is always the last that was read.
    lines = [*lines_of(text), "end\n"]
    unread = iter(lines)
    try:
        files = PatchSet(unread)
    except UnidiffParseError as error:
        number = lines_above + len(lines) - len(list(unread))
        if str(error).startswith("Hunk diff line expected"):
            raise DwError(f"The diff is cut short at line {number}. {_REMEDY}") from None
        raise DwError(f"The diff cannot be read at line {number}. {_REMEDY}") from None
    return [_as_patch(file) for file in files]


def _with_header(header: str, edited: list[Patch]) -> list[Patch]:
    """The patches of a section, with what only git's header says: a rename, a copy, a mode, an empty file."""
    if not header.startswith("diff --git "):
        return edited
    modes = dict(_MODE.findall(header))
    if any(not mode.startswith("100") for mode in modes.values()):
        raise DwError(f"The diff changes a link or a submodule. {_AS_PULL_REQUEST}")
    mode = next(iter(modes.values()), None)
    hunks = edited[0].hunks if edited else ()
    if moved := _RENAME_OR_COPY.search(header):
        old_path, new_path = (_repository_path(name, prefixed=False) for name in moved.group(2, 3))
        return [Patch(old_path, new_path, hunks, moved[1] == "copy", mode), *edited[1:]]
    if edited:
        return [replace(edited[0], mode=mode), *edited[1:]]

    # The header names the one file twice, and the name may have spaces.
    names = header.partition("\n")[0].removeprefix("diff --git ").rstrip("\r")
    path = _repository_path(names[len(names) // 2 + 1 :])
    if "new file mode" in modes:
        return [Patch(None, path, (), mode=mode)]
    if "deleted file mode" in modes:
        return [Patch(path, None, ())]
    if "new mode" in modes:
        return [Patch(path, path, (), mode=mode)]
    raise DwError(f"The diff names {path} and has no change for it. {_REMEDY}")


def _as_patch(file: unidiff.patch.PatchedFile) -> Patch:
    old_path = _repository_path(file.source_file)
    new_path = _repository_path(file.target_file)
    if len(file) == 0 or not (old_path or new_path):
        name = new_path or old_path or "no file"
        raise DwError(f"The diff names {name} and has no change for it. {_REMEDY}")
    return Patch(old_path, new_path, tuple(_as_hunk(hunk) for hunk in file))


def _as_hunk(hunk: unidiff.patch.Hunk) -> Hunk:
    old: list[str] = []
    new: list[str] = []
    for line, following in zip(hunk, [*hunk[1:], None], strict=True):
        text = line.value
        if following and following.line_type == "\\":
            text = text.removesuffix("\n")
        if line.is_context or line.is_removed:
            old.append(text)
        if line.is_context or line.is_added:
            new.append(text)
    # A hunk with no old lines names the line above it.
    index = hunk.source_start - 1 if old else hunk.source_start
    return Hunk(index, tuple(old), tuple(new))


def _repository_path(name: str, *, prefixed: bool = True) -> str | None:
    """A name in a diff as a path inside the repository. `prefixed` is whether it may start with `a/`."""
    name = name.rstrip("\r")
    if name == _NO_FILE:
        return None
    if name.startswith('"'):
        try:
            name = codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode()
        except UnicodeError:
            raise DwError(f"The diff has an unreadable file name, {name}. {_REMEDY}") from None
    path = PurePosixPath(name)
    if prefixed:
        path = PurePosixPath(re.sub(r"^[abciow]/", "", name))
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise DwError(f'The diff names "{name}", which is not a file of the repository. {_REMEDY}')
    return str(path)


def _locate(hunk: Hunk, bare_lines: list[str], first: int) -> int | None:
    """Where the hunk's old lines are, from index `first` on, and nearest to where it says."""
    wanted = _without_endings(hunk.old)
    last = len(bare_lines) - len(wanted)
    # Lines added after a last line without its newline would run into whatever now follows.
    if _lacks_last_newline(hunk.old) or _lacks_last_newline(hunk.new):
        first = max(first, last)
    for start in sorted(range(first, last + 1), key=lambda start: abs(start - hunk.line)):
        if bare_lines[start : start + len(wanted)] == wanted:
            return start
    return None


def _with_file_endings(hunk: Hunk, lines: list[str], start: int) -> list[str]:
    """The hunk's new lines, with the file's line ending if the diff has another."""
    if not hunk.old or lines[start].endswith("\r\n") == hunk.old[0].endswith("\r\n"):
        return list(hunk.new)
    newline = newline_of(lines[start])
    return [re.sub(r"\r?\n", newline, line) for line in hunk.new]


def _without_endings(lines: Iterable[str]) -> list[str]:
    return [line.rstrip("\r\n") for line in lines]


def _lacks_last_newline(lines: tuple[str, ...]) -> bool:
    return bool(lines) and not lines[-1].endswith("\n")
