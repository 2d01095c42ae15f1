"""The `github` section. Without it, no pull request is opened or looked at."""

from __future__ import annotations

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator

from dw_core.config.values import Section, Text, lowered


class GitHub(Section):
    """The repository in which repairs are proposed as pull requests."""

    repository: Text
    token: Text = Field(repr=False)
    base: Text | None = None
    """The branch to merge into. The repository's default branch, unless set."""
    folder: str = ""
    """The dbt project's folder in the repository, for machines whose copy of it is no git checkout."""
    draft: bool = False
    wait_for: Annotated[Literal["merge", "deploy"], BeforeValidator(lowered)] = "merge"
    """With `deploy`, a merge is not enough: the files must change where dw-gate runs."""
    api: Text = "https://api.github.com"

    @field_validator("repository")
    @classmethod
    def _owner_and_name(cls, text: str) -> str:
        found = re.fullmatch(r"(?:https://[^/@]+/)?([\w-][\w.-]*/[\w.-]+?)(?:\.git)?/?", text, re.ASCII)
        if not found:
            raise ValueError("write the repository as OWNER/NAME")
        return found[1]

    @field_validator("token")
    @classmethod
    def _one_word(cls, token: str) -> str:
        if not re.fullmatch(r"[!-~]+", token):
            raise ValueError("a token has no spaces or line breaks. Copy it again")
        return token

    @field_validator("folder")
    @classmethod
    def _inside_repository(cls, folder: str) -> str:
        parts = [part for part in folder.split("/") if part not in ("", ".")]
        if ".." in parts:
            raise ValueError("write the folder from the repository's root, such as analytics/dbt")
        return "/".join(parts)

    @field_validator("api")
    @classmethod
    def _encrypted(cls, url: str) -> str:
        address = urlsplit(url)
        is_local = address.scheme == "http" and address.hostname in ("127.0.0.1", "localhost", "::1")
        is_private = is_local or address.scheme == "https"
        if not is_private or not address.hostname or address.username:
            raise ValueError("the token is sent here, so write https://HOST/api/v3, with no user name")
        return url.rstrip("/")
