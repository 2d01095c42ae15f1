"""`dw prune`."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.cli.options import ConfigOption, open_project, parse_age
from dw_core.cli.output import say


def prune(
    context: typer.Context,
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Such as 180d or 26 weeks.")] = "400d",
    config: ConfigOption = None,
) -> None:
    """Delete old observations. Keeps what baselines need, every incident, and the audit trail."""
    from dw_core.workflows.operating.prune import prune as prune_store

    age = parse_age(older_than, "--older-than")
    pruned = prune_store(open_project(context, config), age)
    say(f"Deleted {pruned.observations:,} observations and {pruned.runs:,} runs.")
