"""Write, read and apply unified diffs, as git does."""

from __future__ import annotations

import codecs
import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from dw_core.errors import DwError
from dw_core.repairs.edits.text import lines_of

_NO_NEWLINE = "\n\\ No newline at end of file\n"
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_REMEDY = "Make it again with `git diff`."


@dataclass(frozen=True)
class Edit:
    path: str
    """From the dbt project's folder."""
    before: str | None
    """None for a new file."""
    after: str


@dataclass(frozen=True)
class Hunk:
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

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""


def write_diff(edits: Iterable[Edit], folder: str | None) -> str:
    """`folder` is the dbt project's place in its repository, or None if that is not known.

    git takes the paths under a `diff --git` line from the repository's root, and all others from the
    working folder. So either form applies in the dbt project's folder, and the first also above it.
    """
    out = []
    for edit in sorted(edits, key=lambda edit: edit.path):
        if edit.before == edit.after:
            continue
        path = PurePosixPath(folder or "", edit.path)
        old, new = _quoted(f"a/{path}"), _quoted(f"b/{path}")
        if folder is not None:
            out.append(f"diff --git {old} {new}\n" + ("new file mode 100644\n" * (edit.before is None)))
        tab = "\t" * (" " in new)
        out.append(f"--- {'/dev/null' if edit.before is None else old + tab}\n+++ {new}{tab}\n")
        _, _, *lines = difflib.unified_diff(lines_of(edit.before or ""), lines_of(edit.after))
        out += (line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)
    return "".join(out)


def is_rooted(diff: str) -> bool:
    """Whether its paths start at the repository's root."""
    return re.search(r"^diff --git ", diff, re.MULTILINE) is not None


def read_diff(diff: str) -> list[Patch]:
    lines = lines_of(diff)
    patches, at = [], 0
    while at < len(lines) - 1:
        if not (lines[at].startswith("--- ") and lines[at + 1].startswith("+++ ")):
            at += 1
            continue
        old, new = _path(lines[at]), _path(lines[at + 1])
        hunks, at = [], at + 2
        while at < len(lines) and _HUNK.match(lines[at]):
            hunk, at = _hunk(lines, at)
            hunks.append(hunk)
        if not hunks or not (old or new):
            raise DwError(f"The diff names {new or old or 'no file'} and has no change for it. {_REMEDY}")
        patches.append(Patch(old, new, tuple(hunks)))
    if not patches:
        raise DwError(f"This is not a unified diff, or it changes no text. {_REMEDY}")
    return patches


def apply_patch(patch: Patch, text: str | None) -> str:
    """Each hunk goes where its lines are, nearest to where it says. The file keeps its line endings."""
    if (text is None) != (patch.old_path is None):
        raise DwError(f"The diff does not apply: {patch.path} {'is missing' if text is None else 'exists'}.")
    lines = lines_of(text or "")
    bare = [line.rstrip("\r\n") for line in lines]
    out: list[str] = []
    done = 0
    for hunk in patch.hunks:
        wanted = [line.rstrip("\r\n") for line in hunk.old]
        at = next((i for i in _near(hunk, done, len(lines)) if bare[i : i + len(wanted)] == wanted), None)
        if at is None:
            raise DwError(f"The diff does not apply: {patch.path} differs near line {hunk.line + 1}.")
        new = list(hunk.new)
        if wanted and lines[at].endswith("\r\n") != hunk.old[0].endswith("\r\n"):
            new = [re.sub(r"\r?\n", "\r\n" if lines[at].endswith("\r\n") else "\n", line) for line in new]
        out += [*lines[done:at], *new]
        done = at + len(wanted)
    return "".join(out + lines[done:])


def _near(hunk: Hunk, first: int, length: int) -> Iterator[int]:
    last = length - len(hunk.old)
    # Lines added after a last line without its newline would run into whatever now follows.
    at_end = any(side and not side[-1].endswith("\n") for side in (hunk.old, hunk.new))
    starts = range(max(first, last) if at_end else first, last + 1)
    yield from sorted(starts, key=lambda start: abs(start - hunk.line))


def _hunk(lines: list[str], at: int) -> tuple[Hunk, int]:
    header = _HUNK.match(lines[at])
    assert header
    start, old_count, new_count = (int(number or 1) for number in header.groups())
    old: list[str] = []
    new: list[str] = []
    at += 1
    while len(old) < old_count or len(new) < new_count:
        if at == len(lines) or lines[at][0] not in " +-\r\n":
            raise DwError(f"The diff is cut short at line {at + 1}. {_REMEDY}")
        mark, line = (lines[at][0], lines[at][1:]) if lines[at][0] in " +-" else (" ", lines[at])
        at += 1
        if at < len(lines) and lines[at].startswith("\\"):
            line, at = line.removesuffix("\n"), at + 1
        old += [line] * (mark != "+")
        new += [line] * (mark != "-")
    return Hunk(start - 1 if old_count else start, tuple(old), tuple(new)), at


def _path(header: str) -> str | None:
    name = header[4:].rstrip("\r\n").split("\t")[0]
    if name == "/dev/null":
        return None
    if name.startswith('"'):
        try:
            name = codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode()
        except UnicodeError:
            raise DwError(f"The diff has an unreadable file name, {name}. {_REMEDY}") from None
    path = PurePosixPath(re.sub(r"^[abciow]/", "", name))
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise DwError(f'The diff names "{name}", which is not a file of the repository. {_REMEDY}')
    return str(path)


def _quoted(name: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f]', lambda match: f"\\{ord(match[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'
