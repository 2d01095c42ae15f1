"""How commands write to the terminal.

Names, labels and reasons are other people's text. So each string that is passed here stays one line, in which
nothing acts: to print several lines, pass several strings.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import typer

from dw_core.inert import inert

MOST_LINES = 25
COLOURS = {"fail": "red", "error": "magenta", "warn": "yellow", "learning": "cyan", "pass": "green"}
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")


def say(text: str = "", colour: str | None = None, *, bold: bool = False) -> None:
    """Print one line. A line break at its very start leaves an empty line above it."""
    line = text.removeprefix("\n")
    if line != text:
        typer.echo()
    encoding = sys.stdout.encoding or "utf-8"
    printable = inert(line).encode(encoding, "replace").decode(encoding)
    typer.secho(printable, fg=colour, bold=bold)


def say_lines(lines: Iterable[str], colour: str | None = None) -> None:
    """Print each string as one line."""
    for line in lines:
        say(line, colour)


def code_lines(code: str) -> list[str]:
    """The lines of a diff or a script."""
    return code.replace("\r\n", "\n").rstrip("\n").expandtabs(4).split("\n")


def query_lines(query: str) -> list[str]:
    """The lines of a query that dw-gate wrote. A line break inside a label or a name starts none."""
    return code_lines(_QUOTED.sub(lambda quoted: inert(quoted[0]), query))


def print_json(document: Any) -> None:
    """Print the one document of a `--json` command."""
    print(json.dumps(document, indent=2, allow_nan=False))


def section(title: str, items: Iterable[str | Sequence[str]]) -> None:
    """Print the first items under a title, and count the rest. Each is a line, or a list of lines."""
    listed = [[item] if isinstance(item, str) else item for item in items]
    if not listed:
        return
    say(f"\n{title}", bold=True)
    for lines in listed[:MOST_LINES]:
        say_lines(f"  {line}".rstrip() for line in lines)
    if len(listed) > MOST_LINES:
        say(f"  and {len(listed) - MOST_LINES} more, which --json lists")
