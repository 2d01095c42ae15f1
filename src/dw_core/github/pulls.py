"""Open a diff as a pull request, and see whether one was merged.

The only ref ever written is a new branch, so no existing one can move.
"""

from __future__ import annotations

import base64
import posixpath
import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from github import Github, GithubException, InputGitTreeElement
from github.GitRef import GitRef
from github.PullRequest import PullRequest
from github.Repository import Repository

from dw_core.config.github import GitHub
from dw_core.errors import DwError
from dw_core.github.api import call, is_rejection
from dw_core.repairs.edits.diffs import apply_patch, is_rooted, read_diff

LONGEST_TITLE = 250
LONGEST_BODY = 60_000
_PLAIN_FILE = "100644"


@dataclass(frozen=True)
class Proposal:
    """A pull request to open: its new branch, its title and description, and the diff to commit."""

    branch: str
    title: str
    body: str
    diff: str


def open_pull(settings: GitHub, proposal: Proposal) -> str:
    """Open the pull request and return its address.

    A repeated or racing call returns the first one's address, even if that has been closed.
    """

    def requests(client: Github) -> str:
        repository = _repository(client, settings)
        if url := _find_pull(repository, settings, proposal.branch):
            return url
        base = _base_branch(client, settings)
        if not _head_commit(repository, proposal.branch):
            _push(repository, settings, proposal, base)
        try:
            pull = repository.create_pull(
                base=base,
                head=proposal.branch,
                title=proposal.title[:LONGEST_TITLE],
                body=proposal.body[:LONGEST_BODY],
                draft=settings.draft,
            )
        except GithubException as error:
            # A racing call may have opened it meanwhile.
            if is_rejection(error) and (url := _find_pull(repository, settings, proposal.branch)):
                return url
            raise
        return _address(pull)

    return call(settings, requests)


def pull_number(settings: GitHub, url: str) -> int | None:
    """The number in `url`, or None unless it is a pull request of the configured repository."""
    address = urlsplit(url)
    found = re.match(rf"/{re.escape(settings.repository)}/pull/(\d+)(/|$)", address.path, re.IGNORECASE)
    same_site = urlsplit(settings.api).hostname in (address.hostname, f"api.{address.hostname}")
    if found and same_site:
        return int(found[1])
    return None


def merged_into(settings: GitHub, number: int) -> str | None:
    """The base branch, once the pull request is merged into it. A merge into any other does not count."""

    def requests(client: Github) -> str | None:
        pull = _repository(client, settings).get_pull(number)
        if not pull.merged_at:
            return None
        base = _base_branch(client, settings)
        if pull.base.ref != base:
            return None
        return base

    return call(settings, requests)


def patched_files(settings: GitHub, diff: str, ref: str) -> list[str]:
    """The text at `ref` of the files that `diff` touches. A file that is not there counts as empty."""

    def requests(client: Github) -> list[str]:
        texts = []
        repository = _repository(client, settings)
        for patch in read_diff(diff):
            path = posixpath.join(_diff_root(settings, diff), patch.path)
            texts.append(_read_file(repository, path, ref) or "")
        return texts

    return call(settings, requests)


def _push(repository: Repository, settings: GitHub, proposal: Proposal, base: str) -> None:
    """Commit the diff on top of `base`, and start the proposal's branch at that commit."""
    parent_sha = _head_commit(repository, base)
    if parent_sha is None:
        raise DwError(f"{settings.repository} has no branch {base}. Correct `github.base`.")
    entries = _tree_entries(repository, settings, proposal.diff, base, parent_sha)
    parent = repository.get_git_commit(parent_sha)
    # Without base_tree, the commit would delete every other file.
    _required(parent.tree.sha)
    tree = repository.create_git_tree(entries, base_tree=parent.tree)
    _required(tree.sha)
    commit = repository.create_git_commit(proposal.title, tree, [parent])
    try:
        repository.create_git_ref(f"refs/heads/{proposal.branch}", commit.sha)
    except GithubException as error:
        # A racing call may have pushed it meanwhile.
        if not (is_rejection(error) and _head_commit(repository, proposal.branch)):
            raise


def _tree_entries(
    repository: Repository, settings: GitHub, diff: str, base: str, parent_sha: str
) -> list[InputGitTreeElement]:
    """The files to write and to delete, from applying the diff to what the parent commit holds."""
    root = _diff_root(settings, diff)
    entries = []
    for patch in read_diff(diff):
        source = posixpath.join(root, patch.old_path or patch.path)
        before = _read_file(repository, source, parent_sha)
        if patch.old_path and before is None:
            raise DwError(f"{base} has no file {source}. Set `github.folder` to the dbt project's folder.")
        after = apply_patch(patch, before)
        if patch.new_path:
            target = posixpath.join(root, patch.new_path)
            entries.append(InputGitTreeElement(target, patch.mode or _PLAIN_FILE, "blob", content=after))
        if patch.old_path and patch.old_path != patch.new_path and not patch.is_copy:
            entries.append(InputGitTreeElement(source, _PLAIN_FILE, "blob", sha=None))
    return entries


def _repository(client: Github, settings: GitHub) -> Repository:
    """The repository, without a request. In older PyGithub, `get_repo` fetches it even for a lazy client."""
    return Repository(client.requester, url=f"/repos/{settings.repository}")


def _base_branch(client: Github, settings: GitHub) -> str:
    # On an object of its own: once fetched, a repository sends its requests to the address in the answer.
    return settings.base or _required(_repository(client, settings).default_branch)


def _diff_root(settings: GitHub, diff: str) -> str:
    """The folder of the repository at which the diff's paths start."""
    if is_rooted(diff):
        return ""
    return settings.folder


def _head_commit(repository: Repository, branch: str) -> str | None:
    """The SHA at the tip of the branch, or None if there is no such branch."""
    # In older PyGithub, `get_git_ref` asks an endpoint that also matches longer names.
    ref = GitRef(repository.requester, url=f"{repository.url}/git/ref/heads/{quote(branch)}")
    try:
        return _required(ref.object.sha)
    except GithubException as error:
        if error.status == 404:
            return None
        raise


def _find_pull(repository: Repository, settings: GitHub, branch: str) -> str | None:
    """The address of the branch's pull request, whether open or closed."""
    owner = settings.repository.partition("/")[0]
    for pull in repository.get_pulls(state="all", head=f"{owner}:{branch}").get_page(0):
        if pull.head.ref == branch:
            return _address(pull)
    return None


def _read_file(repository: Repository, path: str, ref: str) -> str | None:
    """The file's text at `ref`, or None if it is not there."""
    try:
        file = repository.get_contents(path, ref)
    except GithubException as error:
        if error.status == 404:
            return None
        raise
    if isinstance(file, list):
        raise TypeError(f"{path} is a folder")
    content = file.content
    if file.encoding != "base64":  # A file over 1 MB comes without its content.
        content = repository.get_git_blob(file.sha).content
    try:
        return base64.b64decode(content).decode()
    except ValueError:
        raise DwError(f"{path} is not UTF-8 text on GitHub. Apply the diff by hand.") from None


def _address(pull: PullRequest) -> str:
    return _required(pull.html_url)


def _required(field: str | None) -> str:
    """Refuse the None that PyGithub gives for a field that the answer lacks."""
    if field is None:
        raise KeyError("The answer lacks a field.")
    return field
