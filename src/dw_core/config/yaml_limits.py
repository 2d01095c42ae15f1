"""Limits on the YAML that dw-gate reads. With aliases, a small file can stand for a huge one."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import yaml

MAX_BYTES = 10_000_000
MAX_CHARACTERS = 20_000_000
MAX_VALUES = 1_000_000
MAX_DEPTH = 30
_TOO_DEEP = f"values nest more than {MAX_DEPTH} deep. Is it the right file?"
_TOO_MANY = "anchors expand without end, or there are too many values. Write fewer, and write them out."


class TooLarge(yaml.MarkedYAMLError):
    """The YAML is over a limit. Its `problem` says which, and quotes none of the text."""


class _Size(NamedTuple):
    values: int
    characters: int


def read_limited(path: Path) -> bytes:
    """A YAML file's content. Raises OSError, or a YAMLError such as TooLarge."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    require_small(content)
    return content


def load_limited(content: str | bytes) -> Any:
    """As `yaml.safe_load`, but raises TooLarge first."""
    require_small(content)
    return yaml.safe_load(content)


def require_small(content: str | bytes) -> None:
    """Raise TooLarge if the YAML is over a limit, with its aliases written out. This builds no value."""
    if len(content) > MAX_BYTES:
        raise TooLarge(problem=f"the file is over {MAX_BYTES // 10**6} MB. Is it the right one?")
    try:
        _measure(yaml.parse(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except TooLarge:
        raise
    except (yaml.YAMLError, UnicodeError):  # The quick parser refuses a little that the other takes.
        _measure(yaml.parse(content, yaml.SafeLoader))


def _measure(events: Iterable[yaml.Event]) -> None:
    values = characters = 0
    anchors: dict[str | None, _Size] = {}
    unfinished: list[tuple[str | None, _Size]] = []
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = _Size(1, len(event.value))
            values, characters = values + 1, characters + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            size = anchors.get(event.anchor, _Size(1, 0))
            values, characters = values + size.values, characters + size.characters
        elif isinstance(event, yaml.CollectionStartEvent):
            anchors[event.anchor] = _Size(MAX_VALUES, 0)  # An alias inside its own anchor has no end.
            unfinished.append((event.anchor, _Size(values, characters)))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unfinished.pop()
            anchors[anchor] = _Size(values - before.values, characters - before.characters)
        if len(unfinished) > MAX_DEPTH:
            raise TooLarge(problem=_TOO_DEEP, problem_mark=event.start_mark)  # type: ignore[arg-type]
        if values > MAX_VALUES or characters > MAX_CHARACTERS:
            raise TooLarge(problem=_TOO_MANY, problem_mark=event.start_mark)  # type: ignore[arg-type]
