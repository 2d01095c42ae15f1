"""How commands write to the terminal."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable
from textwrap import indent
from typing import Any

import typer

MOST_LINES = 25
COLOURS = {"fail": "red", "error": "magenta", "warn": "yellow", "learning": "cyan", "pass": "green"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "", colour: str | None = None, *, bold: bool = False) -> None:
    """Print text. Labels come from the warehouse, so control characters are not passed on to the terminal."""
    encoding = sys.stdout.encoding or "utf-8"
    visible = _CONTROL.sub("?", text)
    printable = visible.encode(encoding, "replace").decode(encoding)
    typer.secho(printable, fg=colour, bold=bold)


def print_json(document: Any) -> None:
    """Print the one document of a `--json` command."""
    print(json.dumps(document, indent=2, allow_nan=False))


def section(title: str, lines: Iterable[str]) -> None:
    """Print the first lines under a title, and count the rest. Without lines, print nothing."""
    listed = [line.rstrip() for line in lines]
    if not listed:
        return
    say(f"\n{title}", bold=True)
    say(indent("\n".join(listed[:MOST_LINES]), "  "))
    if len(listed) > MOST_LINES:
        say(f"  and {len(listed) - MOST_LINES} more, which --json lists")
