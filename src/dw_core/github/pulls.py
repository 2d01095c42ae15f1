"""Pull requests. The only ref ever written is a new branch, so no existing one can move."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from posixpath import join
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from dw_core.config.github import GitHub
from dw_core.errors import DwError, Unreachable
from dw_core.github.api import Rejected, call, find
from dw_core.repairs.edits.diffs import apply_patch, is_rooted, read_diff

LONGEST_BODY = 60_000


@dataclass(frozen=True)
class Proposal:
    branch: str
    title: str
    body: str
    diff: str


def open_pull(settings: GitHub, proposal: Proposal) -> str:
    """The pull request's address. A repeated or racing call finds the first one's, even if it is closed."""
    with _expecting_github(settings):
        if url := _existing(settings, proposal.branch):
            return url
        base = _base(settings)
        if not _head(settings, proposal.branch):
            _push(settings, proposal, base)
        pull = {"title": proposal.title[:250], "body": proposal.body[:LONGEST_BODY], "draft": settings.draft}
        try:
            return str(call(settings, "/pulls", {**pull, "head": proposal.branch, "base": base})["html_url"])
        except Rejected:
            if url := _existing(settings, proposal.branch):
                return url
            raise


def pull_number(settings: GitHub, url: str) -> int | None:
    """None unless `url` is a pull request of the configured repository."""
    address = urlsplit(url)
    found = re.match(rf"/{re.escape(settings.repository)}/pull/(\d+)(/|$)", address.path, re.IGNORECASE)
    same_site = urlsplit(settings.api).hostname in (address.hostname, f"api.{address.hostname}")
    return int(found[1]) if found and same_site else None


def merged_into(settings: GitHub, number: int) -> str | None:
    """The base branch, once the pull request is merged into it. A merge into any other does not count."""
    with _expecting_github(settings):
        pull = call(settings, f"/pulls/{number}")
        if not pull.get("merged_at"):
            return None
        base = _base(settings)
        return base if pull["base"]["ref"] == base else None


def patched_files(settings: GitHub, diff: str, ref: str) -> list[str]:
    """The text at `ref` of the files that `diff` touches."""
    with _expecting_github(settings):
        return [_text(settings, _place(settings, diff, patch.path), ref) or "" for patch in read_diff(diff)]


def _push(settings: GitHub, proposal: Proposal, base: str) -> None:
    parent = _head(settings, base)
    if parent is None:
        raise DwError(f"{settings.repository} has no branch {base}. Correct `github.base`.")
    entries: list[dict[str, Any]] = []
    for patch in read_diff(proposal.diff):
        old, new = (
            path and _place(settings, proposal.diff, path) for path in (patch.old_path, patch.new_path)
        )
        before = _text(settings, old or new or "", parent)
        if old and before is None:
            raise DwError(f"{base} has no file {old}. Set `github.folder` to the dbt project's folder.")
        after = apply_patch(patch, before)
        blob = {"mode": "100644", "type": "blob"}
        entries += [{"path": new, **blob, "content": after}] if new else []
        entries += [{"path": old, **blob, "sha": None}] if old and old != new else []
    # Without base_tree, the commit would delete every other file.
    base_tree = call(settings, f"/git/commits/{parent}")["tree"]["sha"]
    tree = call(settings, "/git/trees", {"base_tree": base_tree, "tree": entries})["sha"]
    commit = call(settings, "/git/commits", {"message": proposal.title, "tree": tree, "parents": [parent]})
    try:
        call(settings, "/git/refs", {"ref": f"refs/heads/{proposal.branch}", "sha": commit["sha"]})
    except Rejected:
        if not _head(settings, proposal.branch):
            raise


def _base(settings: GitHub) -> str:
    return settings.base or str(call(settings, "")["default_branch"])


def _place(settings: GitHub, diff: str, path: str) -> str:
    return path if is_rooted(diff) else join(settings.folder, path)


def _head(settings: GitHub, branch: str) -> str | None:
    ref = find(settings, f"/git/ref/heads/{quote(branch)}")
    return str(ref["object"]["sha"]) if ref else None


def _existing(settings: GitHub, branch: str) -> str | None:
    query = urlencode({"head": f"{settings.repository.split('/')[0]}:{branch}", "state": "all"})
    pulls = call(settings, f"/pulls?{query}")
    return next((str(pull["html_url"]) for pull in pulls if pull["head"]["ref"] == branch), None)


def _text(settings: GitHub, path: str, ref: str) -> str | None:
    file = find(settings, f"/contents/{quote(path)}?{urlencode({'ref': ref})}")
    if file is None:
        return None
    if file["encoding"] != "base64":  # A file over 1 MB comes without its content.
        file = call(settings, f"/git/blobs/{file['sha']}")
    try:
        return base64.b64decode(file["content"]).decode()
    except ValueError:
        raise DwError(f"{path} is not UTF-8 text on GitHub. Apply the diff by hand.") from None


@contextmanager
def _expecting_github(settings: GitHub) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError):
        raise Unreachable(f"{settings.api} did not answer as GitHub does. Check `github.api`.") from None
