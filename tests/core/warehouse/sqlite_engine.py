"""A whole engine in one module, as an example: SQLite, through the standard library."""

from dw_core.checks.inputs import Column
from dw_core.errors import QueryError
from dw_core.warehouse.base import Family, Place, Relation, Warehouse
from dw_core.warehouse.engines.base import Engine

FAMILIES = {"INTEGER": Family.INTEGER, "REAL": Family.FLOAT, "TEXT": Family.TEXT}


class Sqlite(Engine):
    name = "sqlite"
    title = "SQLite"
    schemes = ("sqlite",)
    is_file = True
    connection_classes = (("sqlite3", "Connection"),)
    connection_labels = ("sqlite3",)

    def connect(self, url, root):
        import sqlite3

        address = f"{(root / url.path).as_uri()}?mode=ro"
        connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        return SqliteWarehouse(connection, url.timeout, owned=True)

    def adopt(self, connection, url):
        return SqliteWarehouse(connection, url.timeout, owned=False)

    def home_database(self, url):
        return ""

    def url_from_dbt(self, target):
        return f"sqlite:///{target.encode(target.path('path'))}"


ENGINE = Sqlite()


class SqliteWarehouse(Warehouse):
    engine = ENGINE
    database = ""
    default_schema = "main"

    def __init__(self, connection, timeout, *, owned):
        self._connection = connection
        self._owned = owned
        self.timeout = timeout

    def close(self):
        if self._owned:
            self._connection.close()

    def _fetch(self, sql, seconds, max_rows):
        try:
            return self._connection.execute(sql).fetchall()[:max_rows]
        except self._connection.Error as error:
            raise QueryError(type(error).__name__) from None

    def _candidates(self, parts):
        names = self.run("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return [Place(self.database, self.default_schema, name) for (name,) in names]

    _list_schema = _list_for_hints = _candidates

    def _read_relation(self, place):
        rows = self.run(f"SELECT name, type FROM pragma_table_info({self._literal(place.name)})")
        return Relation(
            *place,
            columns=tuple(Column(*row) for row in rows),
            families={name: FAMILIES.get(declared, Family.OTHER) for name, declared in rows},
        )
