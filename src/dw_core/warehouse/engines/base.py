"""What an engine declares: how its SQL differs from the others', and how to reach it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from dw_core.errors import ConfigError
from dw_core.names import Case

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from pathlib import Path

    from sqlglot import exp

    from dw_core.warehouse.base import Warehouse
    from dw_core.warehouse.engines.canonical import Canonical
    from dw_core.warehouse.engines.dbt_target import DbtTarget
    from dw_core.warehouse.engines.saved_connection import SavedConnection
    from dw_core.warehouse.family import Family
    from dw_core.warehouse.fingerprint import Fingerprint
    from dw_core.warehouse.grants import Grants
    from dw_core.warehouse.url import Url
    from dw_core.warehouse.writing.writer import Writer


class Traits:
    """Where dialects differ. An engine overrides what it must; any other dbt adapter gets these defaults."""

    name = ""
    """The dialect's name in sqlglot, which is also the adapter's type in dbt."""

    # Reading and writing names and SQL text

    case = Case.IGNORED
    """How an unquoted name is read."""
    quote_mark = '"'
    reserved_words_from = "duckdb"
    """The sqlglot dialect whose reserved words apply. DuckDB's are Postgres's, and near to Snowflake's."""
    extra_line_comments: tuple[str, ...] = ()
    """What starts a comment to the end of the line, besides `--`."""
    backslash_escapes = False
    """Whether a backslash in a string escapes the next character."""
    first_values_column = "column1"
    """What the first column of VALUES is called, if it is given no name."""
    table_hides_column = False
    """Whether a name that both a table and its column have means the table's whole row."""
    acting_functions: tuple[str, ...] = ()
    """Patterns for functions that have an effect, even in a read-only transaction. Users may call none."""

    # Measuring

    billed = False
    """Whether each query costs money."""
    limit_reads_less = True
    """Whether a LIMIT makes a query cheap."""
    max_columns = 2000
    """The most columns to ask for in one result."""
    pseudo_columns: Mapping[str, Family] = {}
    """Time columns that a window may use though the catalogue does not list them, in upper case."""
    quotes_floats = False
    """Whether a number must be written as a string to be compared at a float column's own precision."""
    null_arrays_are_empty = False
    """Whether an array that is written as NULL is stored, and read back, as an empty one."""
    timestamps_are_utc = False
    """Whether a plain TIMESTAMP has a zone, and is rounded to days in UTC."""
    compares_every_type = False
    """Whether DISTINCT takes JSON, arrays and the like as they are."""
    subqueries_in_aggregates = True
    """Whether an aggregate's argument may hold IN (SELECT ...)."""

    # SQL that plans propose

    supports_qualify = True
    """Without QUALIFY, DISTINCT ON is used to keep one row for each key."""
    row_address: tuple[str, ...] = ()
    """The hidden columns that tell two identical rows apart."""
    has_transactions = True
    """Whether several statements can commit together. If not, its `Writer` needs `overwrite`."""
    transactional_ddl = False
    """Whether a table can be dropped inside a transaction."""
    lock_table = ""
    """The statement that keeps other writers out of `{table}`, if one is needed."""
    insert_override = ""
    """What follows an INSERT's column list so that identity columns take the values given."""

    # Publishing

    row_origin: tuple[str, ...] = ()
    """The hidden columns that tell which transaction wrote a row. Without them, its values are hashed."""
    longest_name = 255
    """The most bytes in a table's name."""
    add_column = "ADD COLUMN IF NOT EXISTS"
    retype_column = "SET DATA TYPE"

    # dbt

    dbt_drops_dependent_views = False
    """Whether the views on a table are dropped when dbt replaces it."""
    dbt_macros_are_inherited = False
    """Whether other dbt adapters are built on this one, so that their manifests hold its macros."""
    dbt_mask_advice = (
        "Leave it out, or give readers a view with: case when false then {column} end as {column}"
    )
    """How to mask `{column}` of a `{kind}` at every build, as one that dbt replaces loses its masks."""
    dbt_types: Mapping[str, str] = {"string": "TEXT"}
    """What the adapter's `Column.translate_type` makes of a type's name in lower case."""

    def quote(self, *parts: str) -> str:
        """A name of one or more parts for use in SQL, with each part quoted."""
        from sqlglot import exp

        return ".".join(exp.Identifier(this=part, quoted=True).sql(self.name) for part in parts)

    def write(self, query: exp.Expr, **options: Any) -> str:
        """A query as SQL. Functions keep the case in which they were written, as a quoted name must."""
        return query.sql(self.name, normalize_functions=False, **options)

    def alias_for(self, table: str, columns: Iterable[str]) -> str | None:
        """The alias that a table needs so that each of its `columns` can be named. None if it needs none."""
        names = {column.lower() for column in columns}
        if not self.table_hides_column or table.lower() not in names:
            return None
        alias = "dw_table"
        while alias in names:
            alias += "_"
        return alias

    def as_text(self, value: exp.Expr) -> exp.Expr:
        """A value of any type as text, which can always be compared."""
        from sqlglot import exp

        return exp.cast(value, "text")

    def instant_in_zone(self, wall_time: exp.Expr, zone: str) -> exp.Expr:
        """Text such as 2026-05-04 06:00:00, read in `zone`, as a timestamp with a zone."""
        from sqlglot import exp

        return exp.AtTimeZone(this=exp.cast(wall_time, "timestamp"), zone=exp.Literal.string(zone))

    def canonical(self) -> Canonical:
        """How values are written to be compared with those of another engine."""
        from dw_core.warehouse.engines.canonical import Canonical

        return Canonical()

    def row_hash(self, columns: list[exp.Expr]) -> exp.Expr | None:
        """A whole number that depends on the columns' values alone. Without one, no table is sampled."""
        return None

    def evaluated_once(self, query: exp.Select) -> exp.Select:
        """A subquery whose columns are computed once, however often they are then used."""
        return query

    def json_document(self, value: exp.Expr, *, is_text: bool) -> exp.Expr:
        """JSON, or text that holds it, in the form from which a field can be extracted."""
        from sqlglot import exp

        return exp.ParseJSON(this=value) if is_text else value

    def is_not_json_null(self, value: exp.Expr, column_type: str) -> exp.Expr:
        """A condition that holds where a JSON value is neither NULL nor JSON's own null."""
        from sqlglot import exp

        return call("JSON_TYPE", value).neq(exp.Literal.string("null"))

    def distinct_key(self, columns: list[exp.Expr], complete: exp.Expr) -> list[exp.Expr]:
        """The arguments of a COUNT(DISTINCT) over several columns, in the rows where `complete` holds."""
        from sqlglot import exp

        return [exp.case().when(complete, exp.tuple_(*columns))]


class Engine(Traits, ABC):
    """A kind of warehouse that dw-gate can connect to."""

    title: str
    """The product's name, for messages."""
    schemes: tuple[str, ...]
    """The schemes of its URLs. Messages suggest the first."""
    is_file = False
    """Whether its URL is a path, with no host and no password."""
    has_project_domains = False
    """Whether a colon in its URL's host may follow a domain, and so starts no port."""
    connection_classes: tuple[tuple[str, str], ...] = ()
    """The package and name of each class that `adopt` takes, so that no driver is imported to ask."""
    connection_labels: tuple[str, ...] = ()
    """What messages call those classes, before `connection_noun`."""
    connection_noun = "connection"
    connection_needs_url = False
    """Whether such a connection only signs in, so that the URL in dw.yml must still say where queries go."""
    saved_connection_types: tuple[str, ...] = ()
    """The types of an orchestrator's connections that `url_from_saved` reads."""
    address_can_move = False
    """Whether an address may come to lead to another server, so that each check asks for the fingerprint."""

    @abstractmethod
    def connect(self, url: Url, root: Path) -> Warehouse:
        """Open a connection, which the warehouse owns. Relative paths in `url` start at `root`."""

    def adopt(self, connection: Any, url: Url) -> Warehouse:
        """Work through a caller's connection, one of `connection_classes`, with the limits in `url`."""
        raise NotImplementedError

    def open_writer(self, connection: Any, url: Url, root: Path) -> Writer:
        """As `adopt`, or as `connect` if `connection` is None, for a role that may write."""
        raise ConfigError(f"dw-gate cannot publish on {self.title}. Remove `publish`.")

    def grants(self) -> Grants:
        """How someone is given access to a table, and how that is read back."""
        raise ConfigError(f"dw-gate cannot grant access on {self.title}. Ask the table's owner.")

    def sign_in_seconds(self, url: Url) -> float:
        """How much longer than usual `url` allows a connection to take."""
        return 0

    def home_database(self, url: Url) -> str:
        """The database that a two-part name refers to. Empty if the URL does not tell."""
        named = url.options.get("dbname") or url.options.get("database")
        if not named and url.segments:
            named = url.segments[0]
        return (named or "").strip('"')

    def address(self, url: Url, root: Path) -> str:
        """Where a URL leads, without its user or any credential."""
        return f"{self.name}://{url.host.lower()}/{self.home_database(url)}"

    def openlineage_namespace(self, url: Url) -> str | None:
        """The namespace of its tables in OpenLineage, as Airflow's provider for the engine spells it."""
        return None

    def fingerprint(self, url: Url, root: Path) -> Fingerprint | None:
        """What `Warehouse.fingerprint` would give, if the URL alone tells."""
        return None

    def url_from_dbt(self, target: DbtTarget) -> str:
        """The URL for a target of a dbt profile. Raises ConfigError if no URL can stand for it."""
        raise ConfigError(f"dw-gate cannot make a {self.title} URL from a dbt profile.")

    def url_from_saved(self, saved: SavedConnection, configured: Url | None) -> str:
        """The URL for a connection of `saved_connection_types`. `configured` is dw.yml's, for this engine."""
        raise NotImplementedError


def call(function: str, *arguments: exp.Expr) -> exp.Expr:
    """A call that sqlglot writes as it stands, without translating the function."""
    from sqlglot import exp

    return exp.Anonymous(this=function, expressions=list(arguments))
