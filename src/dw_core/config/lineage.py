"""The sections on lineage and diagnosis: `dbt`, `lineage`, `consumers` and `diagnosis`."""

from __future__ import annotations

from datetime import timedelta
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from dw_core.config.values import Duration, Names, Section, Text


def _link(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError("expected a link that starts with https:// or http://")
    return url


Link = Annotated[Text, AfterValidator(_link)]


class Dbt(Section):
    """Where the dbt project and its manifest are."""

    manifest: Path
    project: Path | None = None
    """The folder of dbt_project.yml. The default is the nearest one above the manifest."""
    target_schema: Text | None = Field(default=None, alias="schema")
    """A schema that this environment's dbt target builds in. A manifest without it is "cannot tell"."""

    def manifest_from(self, root: Path) -> Path:
        """The manifest's path, for a dw.yml in the folder `root`."""
        return root / self.manifest.expanduser()

    def folder_from(self, root: Path) -> Path | None:
        """The folder of dbt_project.yml, if it is named or can be found."""
        if self.project:
            return root / self.project.expanduser()
        for folder in self.manifest_from(root).parents:
            if (folder / "dbt_project.yml").is_file():
                return folder
        return None


class Asset(Section):
    """Something that dbt does not know, or more about something that it does."""

    table: Annotated[bool | Text | None, Field(union_mode="left_to_right")] = None
    """The table that the name stands for, or false if it is none. A name with a slash is none by default."""
    reads: Names = ()
    aliases: Names = ()
    kind: Text | None = None
    owner: Names = ()
    note: Text | None = None
    url: Link | None = None


class Consumer(Section):
    """A dashboard, ML model, job or agent that reads tables."""

    kind: Text | None = None
    reads: Names
    """May be `[]` for a dbt exposure, or a name under `lineage`."""
    owner: Names = ()
    features: Names = ()
    """The columns that it uses, each as `column` or `table.column`."""
    note: Text | None = None
    url: Link | None = None


class DiagnosisSettings(Section):
    """How much a diagnosis may ask of the warehouse."""

    max_queries: int = Field(default=200, ge=0)
    max_time: Duration = timedelta(minutes=2)
    count_sources: bool | None = None
    """Whether a passing check counts the table's sources and checksums the small ones, to tell which moved.

    By default it does, but on a warehouse that bills for queries it takes only counts that the catalogue has.
    """
