"""The sections that describe lineage: `dbt` and `consumers`."""

from __future__ import annotations

from pathlib import Path

from dw_core.config.values import Names, Section, Text


class Dbt(Section):
    manifest: Path


class Consumer(Section):
    kind: Text = "consumer"
    reads: Names
    owner: Names = ()
