"""YAML text to plain values, remembering the line of each.

Scalars stay text until the model types them, so the country `NO` and the segment `007` survive.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

from dw_core.config import credentials
from dw_core.config.yaml_limits import MAX_CHARACTERS, MAX_DEPTH, TooLarge, read_limited
from dw_core.errors import ConfigError

# ${NAME} or ${NAME:-default}. A second $ in front escapes it.
_VARIABLE = re.compile(r"\$(\$?)\{(\w+)(?::-([^}]*))?\}")

Place = tuple[str | int, ...]
"""The keys and list indexes that lead to a value, such as `("tables", "orders", "key", 0)`."""


@dataclass
class Document:
    """A YAML file's values, and the line on which each stands."""

    path: Path
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    from_environment: int = 0
    """How many characters were read and written to expand its variables."""

    def where(self, place: Sequence[str | int]) -> str:
        """`dw.yml line 12`, for the nearest enclosing value that the file spells out."""
        for length in range(len(place), 0, -1):
            line = self.lines.get(tuple(place[:length]))
            if line:
                return f"{self.path.name} line {line}"
        return self.path.name

    def error(self, place: Sequence[str | int], problem: str) -> ConfigError:
        """The error for a problem with the value at `place`, led by its file and line."""
        return ConfigError(f"{self.where(place)}: {problem}")


class _VariableNotSet(Exception):
    """A value has a `${NAME}` with no default, whose variable is not set."""


@dataclass(frozen=True)
class _Unset:
    """Stands for a value whose variable is not set. That is a mistake only if the value is used."""

    error: ConfigError = field(compare=False)
    text: str


def merge(base: Any, overrides: Any) -> Any:
    """Lay `overrides` over `base`. Mappings are merged key by key, and anything else is replaced."""
    if not isinstance(base, Mapping) or not isinstance(overrides, Mapping):
        return overrides
    merged = dict(base)
    for key, value in overrides.items():
        merged[key] = merge(base.get(key), value)
    return merged


def require_variables(value: Any) -> None:
    """Raise a ConfigError for the first of a document's values that has an unset variable."""
    if isinstance(value, _Unset):
        raise value.error
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            require_variables(item)


def read_document(path: Path) -> Document:
    """Read a YAML file and expand its environment variables. Raises ConfigError if that fails.

    Pass the values that are used to `require_variables`: one environment need not have another's secrets.
    """
    document = Document(path)
    try:
        root = yaml.compose(read_limited(path), Loader=yaml.SafeLoader)
    except OSError as error:
        raise ConfigError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from None
    except TooLarge as error:
        at_line = f" line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(f"{path.name}{at_line}: {error.problem}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(
            f"{path.name} line {line}: not valid YAML ({error.problem}). "
            "Indent with plain spaces (no tabs or non-breaking ones), "
            "and quote values that hold a colon, comma or brace."
        ) from None
    except yaml.YAMLError:
        raise document.error((), "the file is not UTF-8 text. Save it as UTF-8.") from None
    if root:
        document.data = _convert(root, (), document)
    return document


def _convert(node: yaml.Node, place: Place, document: Document) -> Any:
    """Turn a YAML node into a list, a dict, text or None, and note its line in `document`."""
    document.lines.setdefault(place, node.start_mark.line + 1)
    if len(place) > MAX_DEPTH:
        raise document.error(place[:2], "anchors expand without end. Write the repeated values out.")
    if isinstance(node, yaml.SequenceNode):
        return [_convert(item, (*place, index), document) for index, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        return _convert_mapping(node, place, document)
    if node.tag.endswith(":null"):
        return None
    try:
        return _expand_variables(node.value, place, document)
    except _VariableNotSet as error:
        return _Unset(document.error(place, str(error)), node.value)


def _convert_mapping(node: yaml.MappingNode, place: Place, document: Document) -> dict[str, Any]:
    """Turn a YAML mapping into a dict. Its own keys win over those that `<<` merges in."""
    own: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key_node, value_node in node.value:
        line = key_node.start_mark.line + 1
        where = f"{document.path.name} line {line}"
        if not isinstance(key_node, yaml.ScalarNode):
            raise ConfigError(f"{where}: a key must be a plain name. Quote values that start with a brace.")
        key = key_node.value
        if key in own:
            first = document.lines[(*place, key)]
            raise ConfigError(f'{where}: "{key}" is already set on line {first}. Keep one of the two.')
        document.lines[(*place, key)] = line
        value = _convert(value_node, (*place, key), document)
        if not key_node.tag.endswith(":merge"):
            own[key] = value
            continue
        anchors = value if isinstance(value, list) else [value]
        for inherited in anchors:
            if not isinstance(inherited, dict):
                raise ConfigError(f"{where}: << takes an anchor of keys and values.")
            merged = inherited | merged
    return merged | own


def _expand_variables(text: str, place: Place, document: Document) -> str:
    """Replace each `${NAME}` in a value with that environment variable."""

    def value_of(match: re.Match[str]) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return match.group()[1:]
        value = os.environ.get(name) or default
        before, after = text[: match.start()], text[match.end() :]
        if value is None:
            # Most commands never connect, so a missing credential is an error only for those that do.
            is_credential = _is_url_part(before, after) and credentials.is_credential(before)
            if _may_be_unset(place, is_credential=is_credential, is_whole=not before and not after):
                return credentials.stand_in(name)
            raise _VariableNotSet(
                f"the environment variable {name} is not set. Set it, or write ${{{name}:-default}}."
            )
        document.from_environment += len(value) + len(text)
        if document.from_environment > MAX_CHARACTERS:
            raise document.error(place, "the environment variables make the file too large. Use fewer.")
        # A secret with @, / or & in it would otherwise change what the URL says.
        if _is_url_part(before, after):
            return quote(value, safe="")
        return value

    end = text.rfind("}") + 1  # Past it, every `${` would be read to the end in vain.
    return _VARIABLE.sub(value_of, text[:end]) + text[end:]


def _may_be_unset(place: Place, *, is_credential: bool, is_whole: bool) -> bool:
    """Whether a variable is needed only to connect. An entry of `warehouses` may lack its whole URL."""
    if place[:1] == ("environments",):
        place = place[2:]
    if place[:1] == ("serve",):  # Only `dw serve` needs its secrets, and it starts with none missing.
        return is_whole and any(re.search("secret|key|token", str(key)) for key in place)
    if place[:1] == ("import_consumers",):
        return is_whole and place[2:] == ("token",)
    if place[:1] == ("warehouses",) and len(place) > 1:
        is_url = place[2:] in ((), ("url",))
        return place[2:] == ("writer",) or (is_url and (is_credential or is_whole))
    return place == ("writer",) or (place[-1:] == ("warehouse",) and is_credential)


def _is_url_part(before: str, after: str) -> bool:
    """Whether what stands between two texts is a URL's whole user name, password or value of an option."""
    starts_user_or_password = re.fullmatch(r"[\w+]+://([^/@]*:)?", before)
    if starts_user_or_password and after.startswith((":", "@")) and "@" in after:
        return True
    starts_option_value = re.fullmatch(r"[\w+]+://.*[?&]\w+=", before)
    return bool(starts_option_value) and after[:1] in ("", "&")
