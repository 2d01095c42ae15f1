"""One model as Lightdash sees it, and the references in its SQL."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dw_core.errors import QueryError

_TABLE = re.compile(r"\$\{\s*TABLE\s*\}\.")
_REFERENCE = re.compile(r"\$\{\s*([^{}]*?)\s*\}")
_OF_THE_VIEWER = ("ld.", "lightdash.")
_LONGEST_SQL, _DEEPEST = 20_000, 20


class LeftOut(QueryError):
    """Why something of Lightdash's cannot be computed on the one table, as a clause that starts with "it"."""


@dataclass(frozen=True)
class Model:
    """Metrics and dimensions are as the YAML has them, by name."""

    name: str
    metrics: dict[str, dict[str, Any]]
    dimensions: dict[str, dict[str, Any]]
    """A column that has no `meta` is a dimension too, and is not listed."""
    row_filter: str
    reads_other_table: bool
    """Whether `sql_from` points Lightdash away from the model's own table."""
    case_sensitive: bool

    @classmethod
    def unpack(cls, packed: str) -> Model:
        """Read what `dbt.lightdash_meta` wrote."""
        return cls(**json.loads(packed))

    def own_field(self, reference: str) -> str:
        """The field's name, without the model's. Raises LeftOut if it is not this model's."""
        if reference.startswith(_OF_THE_VIEWER):
            kind = "parameter" if ".parameters." in reference else "user attribute"
            raise LeftOut(f"it depends on a {kind}")
        table, _, field = reference.rpartition(".")
        if table and table != self.name:
            raise LeftOut(f"it needs a join to {table}")
        return field

    def dimension_sql(self, field: str) -> str:
        """The SQL of a dimension, which may have references of its own."""
        return str(self.dimensions.get(field, {}).get("sql", field))


def is_of_the_viewer(reference: str) -> bool:
    """Whether it is a user attribute or a parameter."""
    return reference.startswith(_OF_THE_VIEWER)


def expand(sql: str, sql_of: Callable[[str], str], depth: int = 0) -> str:
    """Put what `sql_of` gives in place of each `${reference}`, at any depth. Raises LeftOut."""
    if "{%" in sql or "{{" in sql:
        raise LeftOut("it is a template")
    if depth > _DEEPEST:
        raise LeftOut("it refers to itself")
    expanded = ""
    for position, piece in enumerate(_REFERENCE.split(_TABLE.sub("", sql))):
        is_reference = position % 2
        expanded += enclosed(expand(sql_of(piece), sql_of, depth + 1)) if is_reference else piece
        if len(expanded) > _LONGEST_SQL:
            raise LeftOut(f"it has over {_LONGEST_SQL:,} characters of SQL")
    return expanded


def enclosed(sql: str) -> str:
    """In parentheses, unless it is one word. The line break ends any comment."""
    return sql if re.fullmatch(r"\w+", sql) else f"({sql}\n)"
