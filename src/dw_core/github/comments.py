"""The one comment that a review keeps on a pull request."""

from __future__ import annotations

import hashlib
import itertools

from github import Github, GithubException

from dw_core.config.github import GitHub
from dw_core.github.api import call, is_rejection

LONGEST_COMMENT = 60_000
_PAGE = 100
_ACTIONS = "github-actions[bot]"


def keep_comment(settings: GitHub, number: int, subject: str, body: str) -> None:
    """Write the comment on `subject`, or replace the earlier one. Each subject has its own."""
    marker = f"<!-- dw-gate review {hashlib.sha256(subject.encode()).hexdigest()[:12]} -->"
    issues = f"/repos/{settings.repository}/issues"
    comment = {"body": f"{marker}\n{body}"}

    def requests(client: Github) -> None:
        ask, author = client.requester.requestJsonAndCheck, _own_login(client)
        for page in itertools.count(1):
            _, listed = ask("GET", f"{issues}/{number}/comments", {"per_page": _PAGE, "page": page})
            for earlier in listed:
                # Anyone can paste the marker, so the author must be ours too.
                is_ours = (earlier["user"] or {}).get("login") == author
                if is_ours and (earlier["body"] or "").startswith(marker):
                    ask("PATCH", f"{issues}/comments/{int(earlier['id'])}", input=comment)
                    return
            if len(listed) < _PAGE:
                break
        ask("POST", f"{issues}/{number}/comments", input=comment)

    call(settings, requests)


def _own_login(client: Github) -> str:
    """The token of a workflow's run is no user's, and GitHub refuses to say whose it is."""
    try:
        return str(client.requester.requestJsonAndCheck("GET", "/user")[1]["login"])
    except GithubException as error:
        if error.status == 403 and is_rejection(error):
            return _ACTIONS
        raise
