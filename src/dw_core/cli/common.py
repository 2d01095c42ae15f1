"""The options and output that commands share."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

import typer

from dw_core.errors import DwError

if TYPE_CHECKING:
    from dw_core.runtime.project import Project

ConfigOption = Annotated[
    Path | None, typer.Option("--config", help="The path of dw.yml. Also read from DW_CONFIG.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
IncidentArgument = Annotated[str, typer.Argument(metavar="INCIDENT", help="An incident's id, such as INC-7.")]
AsOption = Annotated[str, typer.Option("--as", metavar="NAME", help="Your name, as dw.yml lists it.")]

MOST_LINES = 25
COLOURS = {"fail": "red", "error": "magenta", "warn": "yellow", "learning": "cyan", "pass": "green"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def open_project(context: typer.Context, config: Path | None) -> Project:
    """`--config` may come before or after the command's name."""
    from dw_core.runtime.project import Project

    project = Project.load(config or context.obj)
    context.call_on_close(project.close)
    return project


def parse_time(text: str, project: Project) -> datetime:
    """ISO 8601. A time without a zone is taken in the project's."""
    from pydantic import TypeAdapter, ValidationError

    try:
        if not re.match(r"\s*\d{4}-", text):
            raise ValueError(text)
        moment = TypeAdapter(datetime).validate_python(text.strip())
        zoned = moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(project.config.timezone))
        return zoned.astimezone(timezone.utc)
    except (ValidationError, ValueError, OverflowError):
        raise DwError(f'"{text}" is not a time. Write it as 2026-05-04 or 2026-05-04T06:00:00Z.') from None


def parse_age(text: str, option: str) -> timedelta:
    from dw_core.config.values import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise DwError(f"{option}: {error}.") from None


def say(text: str = "", colour: str | None = None, *, bold: bool = False) -> None:
    """Labels come from the warehouse, so control characters are not passed on to the terminal."""
    encoding = sys.stdout.encoding or "utf-8"
    typer.secho(_CONTROL.sub("?", text).encode(encoding, "replace").decode(encoding), fg=colour, bold=bold)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def section(title: str, lines: Iterable[str]) -> None:
    if listed := list(lines):
        say(f"\n{title}", bold=True)
        say(indent("\n".join(line.rstrip() for line in listed[:MOST_LINES]), "  "))
        if len(listed) > MOST_LINES:
            say(f"  and {len(listed) - MOST_LINES} more, which --json lists")
