"""The `import_consumers` section: the tools whose dashboards, models and notebooks are consumers."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from dw_core.config.values import Duration, Names, Section, Text

TOOLS = ("lightdash", "domino", "hex")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _site(url: str) -> str:
    address = urlsplit(url)
    is_local = address.scheme == "http" and address.hostname in ("127.0.0.1", "localhost", "::1")
    if not (is_local or address.scheme == "https") or not address.hostname or re.search(r"[@?#\s]", url):
        raise ValueError("the token is sent here, so write https://HOST, with no user name or options")
    return re.sub(r"(/api(/v\d)?)?/*$", "", url, count=1)


Site = Annotated[Text, AfterValidator(_site)]


class Source(Section):
    """One tool."""

    url: Site
    """Its address, as in a browser."""
    token: Text = Field(repr=False)
    """Only the import needs it, so elsewhere its variable may be unset."""
    warehouse: Text | None = None
    """The entry of `warehouses` that the tool queries, if that is not the default."""

    @property
    def selection(self) -> str:
        """The settings that decide what an import finds."""
        return self.model_dump_json(include={"url", "warehouse", "tables_tag", "connections"})


class Lightdash(Source):
    """The charts, dashboards and scheduled deliveries of one Lightdash project."""

    project: Text
    """The project's uuid, which follows /projects/ in its address."""

    @field_validator("project")
    @classmethod
    def _uuid(cls, text: str) -> str:
        if not UUID.fullmatch(text.lower()):
            raise ValueError("write the project's uuid, which follows /projects/ in its address")
        return text.lower()


class Domino(Source):
    """Domino's registered models."""

    tables_tag: Text = "dw_tables"
    """The tag that lists a model's tables, with commas between them."""
    features_tag: Text = "dw_features"
    """The tag that lists its columns, each as `column` or `table.column`."""
    bundles: bool = True
    """Whether to read governed bundles. Set it to false without Domino Governance."""


class Hex(Source):
    """Hex's projects."""

    url: Site = "https://app.hex.tech"
    """Its address, as in a browser."""
    workspace: Text | None = None
    """What follows the host in a project's address. Without it, projects have no link."""
    connections: Names = ()
    """The data connections that lead to the warehouse, by name or id. The default is all."""


class ConsumerSources(Section):
    """Where `dw import-consumers` reads."""

    lightdash: Lightdash | None = None
    domino: Domino | None = None
    hex: Hex | None = None
    max_age: Duration = timedelta(days=2)
    """How old a tool's last complete import may be before `dw doctor` says so."""

    @model_validator(mode="after")
    def _has_a_tool(self) -> ConsumerSources:
        if not self.by_tool:
            raise ValueError("add `lightdash`, `domino` or `hex`")
        return self

    @property
    def by_tool(self) -> dict[str, Source]:
        """Those that are set."""
        return {tool: getattr(self, tool) for tool in TOOLS if getattr(self, tool)}

    def key_of(self, tool: str) -> str:
        """A tool's key in the store. Teams that share that may each have a Lightdash project."""
        source = self.by_tool[tool]
        return f"from {tool} {source.project}" if isinstance(source, Lightdash) else f"from {tool}"
