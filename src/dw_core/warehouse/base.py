"""What every warehouse offers: a catalogue to resolve names against, and queries.

Importing this loads no sqlglot, so that an engine in a single module costs a gate little.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from dw_core.errors import AmbiguousName, QueryError, UnknownName, did_you_mean
from dw_core.names import Case, Part, best_spellings, quote, split_name
from dw_core.warehouse.failures import QueryTimeout, TooCostly
from dw_core.warehouse.family import Family
from dw_core.warehouse.relation import Relation
from dw_core.warehouse.values import plain

if TYPE_CHECKING:
    from sqlglot import exp

    from dw_core.warehouse.engines.base import Engine

__all__ = ["Family", "Place", "QueryTimeout", "Relation", "TooCostly", "Warehouse"]

MOST_HINTS = 2000
"""How many names are read from the catalogue to suggest one for a misspelling."""


class Place(NamedTuple):
    database: str
    schema: str
    name: str


class Warehouse(ABC):
    """A failed query raises QueryError and leaves the next unharmed. A lost connection raises Unreachable.

    Neither carries a credential or a value from a row.
    """

    engine: Engine
    database: str
    """The database that a name of two parts refers to."""
    default_schema: str
    timeout: float

    @property
    def dialect(self) -> str:
        return self.engine.name

    @property
    def case(self) -> Case:
        return self.engine.case

    @property
    def max_columns(self) -> int:
        return self.engine.max_columns

    def run(
        self, sql: str, *, timeout: float | None = None, max_rows: int | None = None
    ) -> list[tuple[Any, ...]]:
        """Run SQL of our own making. `timeout` can only shorten the warehouse's limit."""
        seconds = self.timeout if timeout is None else max(0.001, min(timeout, self.timeout))
        return [tuple(map(plain, row)) for row in self._fetch(sql, seconds, max_rows)]

    def query(
        self, query: exp.Expr, *, timeout: float | None = None, max_rows: int | None = None
    ) -> list[tuple[Any, ...]]:
        return self.run(query.sql(self.dialect), timeout=timeout, max_rows=max_rows)

    def parse_query(self, sql: str) -> exp.Query:
        """Raises QueryError unless a user's `sql` is a single query that only reads."""
        from dw_core.warehouse import user_sql

        return user_sql.parse_query(sql, self.dialect)

    def parse_expression(self, sql: str) -> exp.Expr:
        """Raises QueryError unless a user's `sql` is a single value or condition that only reads."""
        from dw_core.warehouse import user_sql

        return user_sql.parse_expression(sql, self.dialect)

    def describe(self, name: str, *, asked_as: str | None = None) -> Relation:
        """Raises UnknownName or AmbiguousName unless `name` means exactly one relation.

        `asked_as` is what the user wrote, if `name` was found by it without regard to case.
        """
        place = self._locate(name)
        if asked_as and asked_as != name:
            self._refuse_twin(place, asked_as)
        return self._read(place)

    def tables_in(self, schema: str) -> list[str]:
        """Every relation in `schema` or `database.schema`, each by a name that `describe` reads back."""
        parts = split_name(schema)
        if len(parts) > 2:
            raise UnknownName(f"{schema} has too many parts. Write schema or database.schema.")
        return sorted(map(self._spelt, self._meant(self._contents(parts), parts, end=2)))

    def generated_columns(self, relation: Relation) -> list[str]:
        """The columns that the engine computes, which an INSERT must leave out."""
        return []

    def _refuse_twin(self, place: Place, name: str) -> None:
        """History and holds are kept without regard to case, so two such tables would share them."""
        with suppress(UnknownName):
            read = tuple(map(self.case.stored, split_name(name)))
            ending = place[-len(read) :]
            if read == ending or list(map(str.lower, read)) != list(map(str.lower, ending)):
                return
            other = self._locate(name)
            if other != place and list(map(str.lower, other)) == list(map(str.lower, place)):
                raise AmbiguousName(
                    f"{self._spelt(other)} differs only by case from {self._spelt(place)}, which dw-gate "
                    "knows by that name already. Rename one, or check it through a view with another name."
                )

    def _locate(self, name: str) -> Place:
        parts = split_name(name)
        if len(parts) > 3:
            raise UnknownName(f"{name} has too many parts. Write at most database.schema.table.")
        places = self._meant(self._find(parts), parts, end=3)
        if len(places) > 1:
            spelt = " or ".join(sorted(map(self._spelt, places)))
            raise AmbiguousName(f'"{name}" could be {spelt}. Use one of those names.')
        if not places:
            raise UnknownName(f'The warehouse has no table "{name}".{self._hint(parts)}')
        return places[0]

    def _meant(self, found: Iterable[Place], parts: Sequence[Part], end: int) -> list[Place]:
        """Narrows `found` by each of `parts`, which line up with a place's fields before `end`."""
        places = list(found)
        for index, part in enumerate(parts, start=end - len(parts)):
            meant = best_spellings(part, {place[index] for place in places}, self.case)
            places = [place for place in places if place[index] in meant]
        return places

    def _hint(self, parts: Sequence[Part]) -> str:
        try:
            known = [self._spelt(place) for place in self._neighbours(parts)]
        except QueryError:
            known = []
        hint = did_you_mean(".".join(part.text for part in parts[-2:]), known)
        return hint or " Build it, correct the name, or grant access to it."

    def _spelt(self, place: Place) -> str:
        """The shortest name that reads back as this place."""
        texts = place[1:] if place.database == self.database else place
        return ".".join(
            text
            if text.replace("-", "_").isidentifier() and self.case.stored(Part(text, False)) == text
            else quote(text)
            for text in texts
        )

    def _literal(self, text: str) -> str:
        from sqlglot import exp

        return exp.Literal.string(text).sql(self.dialect)

    @abstractmethod
    def close(self) -> None:
        """Release what was opened here. A connection that the caller lent stays open."""

    @abstractmethod
    def _fetch(self, sql: str, seconds: float, max_rows: int | None) -> Iterable[Sequence[Any]]: ...

    @abstractmethod
    def _find(self, parts: Sequence[Part]) -> Iterable[Place]:
        """At least the relations that `parts` could mean, without listing the catalogue."""

    @abstractmethod
    def _contents(self, schema: Sequence[Part]) -> Iterable[Place]:
        """At least every relation of the schemas that `schema` could mean."""

    @abstractmethod
    def _neighbours(self, parts: Sequence[Part]) -> Iterable[Place]:
        """Up to MOST_HINTS relations that a misspelt name may have meant."""

    @abstractmethod
    def _read(self, place: Place) -> Relation: ...
