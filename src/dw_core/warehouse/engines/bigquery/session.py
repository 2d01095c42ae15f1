"""BigQuery. It has no read-only session, so that rests on IAM roles, and on sending nothing but queries.

Names and columns come from the tables API, which costs nothing.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dw_core.checks.inputs import Column
from dw_core.errors import ConfigError, DwError, QueryError, UnknownName, Unreachable, missing_extra
from dw_core.names import Case, Part
from dw_core.warehouse import failures
from dw_core.warehouse.base import MOST_HINTS, Family, Place, Relation, Warehouse
from dw_core.warehouse.engines.bigquery import ENGINE
from dw_core.warehouse.url import Url

try:
    from google.api_core import exceptions as api
    from google.auth.exceptions import GoogleAuthError, TransportError
    from google.cloud import bigquery

    from dw_core.warehouse.engines.bigquery.sign_in import client_for
except ImportError:
    raise missing_extra("bigquery", "A BigQuery warehouse") from None

RETRY_SECONDS = 30.0
_REQUEST_SECONDS = 60.0
_SMALLEST_CAP = 10 * 2**20
_OPTIONS = ("location", "maximum_bytes_billed", "billing_project", "api_endpoint")
_PASSING = ("backendError", "internalError", "rateLimitExceeded", "jobRateLimitExceeded")
_ABOUT_THE_QUERY = ("accessDenied", "notFound", "quotaExceeded", "resourcesExceeded", "billingNotEnabled")
# The API answers in legacy SQL's names.
_STANDARD = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}
_FAMILIES = {
    **dict.fromkeys(("NUMERIC", "BIGNUMERIC"), Family.DECIMAL),
    "INT64": Family.INTEGER,
    "FLOAT64": Family.FLOAT,
    "STRING": Family.TEXT,
    "BOOL": Family.BOOLEAN,
    "DATE": Family.DATE,
    "DATETIME": Family.TIMESTAMP,
    "TIMESTAMP": Family.INSTANT,
    "TIME": Family.TIME,
    "BYTES": Family.BINARY,
    "JSON": Family.JSON,
    "ARRAY": Family.ARRAY,
    "STRUCT": Family.STRUCT,
}


def connect(url: Url, root: Path) -> BigQueryWarehouse:
    url.allow((*_OPTIONS, "credentials_path", "credentials_base64"))
    return BigQueryWarehouse(client_for(url, root), url, owned=True)


def adopt(client: bigquery.Client, url: Url) -> BigQueryWarehouse:
    url.allow((*_OPTIONS, "credentials_path", "credentials_base64"))
    defaults = client.default_query_job_config
    if defaults and (defaults.destination or defaults.dry_run):
        raise ConfigError(
            "The BigQuery client given to dw-gate writes every query to a table, or only dry-runs it. "
            "Pass a client without those defaults."
        )
    return BigQueryWarehouse(client, url)


class BigQueryWarehouse(Warehouse):
    engine = ENGINE

    def __init__(self, client: bigquery.Client, url: Url, *, owned: bool = False) -> None:
        self._client = client
        self._owned = owned
        self._location = url.options.get("location")
        self._retry = bigquery.DEFAULT_RETRY.with_deadline(RETRY_SECONDS)
        self._tables: dict[Place, bigquery.Table] = {}
        self.timeout = url.timeout
        self.database = unquote(url.host) or client.project
        self.default_schema = next(iter(url.segments), "")
        self._cap = url.number("maximum_bytes_billed") if "maximum_bytes_billed" in url.options else None
        if self._cap is not None and self._cap < _SMALLEST_CAP:
            raise ConfigError(
                f"BigQuery bills at least {_SMALLEST_CAP} bytes a query. Raise `maximum_bytes_billed`."
            )

    def close(self) -> None:
        if self._owned:
            self._client.close()  # type: ignore[no-untyped-call]

    def _fetch(self, sql: str, seconds: float, max_rows: int | None) -> Iterable[Sequence[Any]]:
        with self._explained(sql, seconds):
            job = self._client.query(
                sql,
                self._settings(seconds),
                location=self._location,
                retry=self._retry,
                job_retry=None,
                timeout=_REQUEST_SECONDS,
            )
            try:
                rows = job.result(max_results=max_rows, retry=self._retry, job_retry=None, timeout=seconds)
                return [tuple(row) for row in rows]
            except (futures.TimeoutError, KeyboardInterrupt):
                with suppress(api.GoogleAPIError, OSError):
                    job.cancel(retry=None, timeout=10)
                raise

    def _settings(self, seconds: float) -> bigquery.QueryJobConfig:
        """Laid over the client's own defaults, whose labels and tighter cap are kept."""
        defaults = self._client.default_query_job_config or bigquery.QueryJobConfig()
        settings = bigquery.QueryJobConfig(
            use_legacy_sql=False,
            labels={**defaults.labels, "tool": "dw-gate"},
            job_timeout_ms=math.ceil(seconds * 1000),
        )
        if caps := [cap for cap in (self._cap, defaults.maximum_bytes_billed) if cap]:
            settings.maximum_bytes_billed = min(caps)
        if self.default_schema:
            settings.default_dataset = bigquery.DatasetReference(self.database, self.default_schema)
        return settings

    def _find(self, parts: Sequence[Part]) -> Iterable[Place]:
        place = self._as_written(parts)
        if self._table(place):
            return [place]
        # Only now is the dataset listed, for a name in another case.
        wanted = place.name.lower()
        return [found for found in self._listed(place, None) if found.name.lower() == wanted]

    def _contents(self, schema: Sequence[Part]) -> Iterable[Place]:
        return self._listed(self._as_written([*schema, Part("*", False)]), None)

    def _neighbours(self, parts: Sequence[Part]) -> Iterable[Place]:
        return self._listed(self._as_written(parts), MOST_HINTS)

    def _as_written(self, parts: Sequence[Part]) -> Place:
        if len(parts) == 1 and not self.default_schema:
            raise UnknownName(
                f'"{parts[0].text}" names no dataset. Write dataset.table, or set one in `warehouse` '
                "(bigquery://project/dataset)."
            )
        texts = [part.text for part in parts]
        # These would end up in the request's path.
        if any(re.search(r"[/?#%`]", text) for text in texts):
            raise UnknownName(f'"{".".join(texts)}" is not a name that BigQuery allows. Correct it.')
        project, dataset, name = [self.database, self.default_schema][: 3 - len(parts)] + texts
        return Place(project.lower(), dataset, name)

    def _table(self, place: Place) -> bigquery.Table | None:
        reference = bigquery.DatasetReference(place.database, place.schema).table(place.name)
        with self._explained(), suppress(api.NotFound):
            table = self._client.get_table(reference, retry=self._retry, timeout=_REQUEST_SECONDS)
            self._tables[place] = table
            return table
        return None

    def _listed(self, place: Place, most: int | None) -> list[Place]:
        """The tables of the dataset, or failing that of those that differ from it only by case."""
        asking: dict[str, Any] = {"retry": self._retry, "timeout": _REQUEST_SECONDS}

        def tables(dataset: str) -> list[Place]:
            reference = bigquery.DatasetReference(place.database, dataset)
            found = self._client.list_tables(reference, max_results=most, page_size=1000, **asking)
            return [Place(place.database, dataset, table.table_id) for table in found]

        with self._explained(), suppress(api.NotFound):
            with suppress(api.NotFound):
                if found := tables(place.schema):
                    return found
            names = [dataset.dataset_id for dataset in self._client.list_datasets(place.database, **asking)]
            return [table for name in names if name.lower() == place.schema.lower() for table in tables(name)]
        return []

    def _read(self, place: Place) -> Relation:
        table = self._tables.pop(place, None) or self._table(place)
        if table is None:
            raise Unreachable(f"{self._spelt(place)} was dropped while it was being read. Try again.")
        columns = tuple(Column(field.name, _type(field)) for field in table.schema)
        return Relation(
            place.database,
            table.dataset_id,
            table.table_id,
            columns=columns,
            families={c.name: _FAMILIES.get(c.type.partition("<")[0], Family.OTHER) for c in columns},
            case=Case.IGNORED,
            is_view=table.table_type == "VIEW",
            required_filter=_required_filter(table.to_api_repr()),
        )

    @contextmanager
    def _explained(self, sql: str | None = None, seconds: float = _REQUEST_SECONDS) -> Iterator[None]:
        try:
            yield
        except futures.TimeoutError:
            raise failures.timed_out(seconds) from None
        except api.GoogleAPICallError as error:
            raise _explain(error, sql, seconds) from None
        except (api.RetryError, TransportError, OSError):
            raise failures.lost("BigQuery") from None
        except GoogleAuthError:
            raise _signed_out() from None


def _type(field: bigquery.SchemaField) -> str:
    spelt = _STANDARD.get(field.field_type, field.field_type)
    if field.fields:
        spelt += f"<{', '.join(f'{inner.name} {_type(inner)}' for inner in field.fields)}>"
    return f"ARRAY<{spelt}>" if field.mode == "REPEATED" else spelt


def _required_filter(table: dict[str, Any]) -> str | None:
    hive = table.get("externalDataConfiguration", {}).get("hivePartitioningOptions", {})
    if hive.get("requirePartitionFilter"):
        return next(iter(hive.get("fields", ())), None)
    by = table.get("rangePartitioning") or table.get("timePartitioning")
    if by and (table.get("requirePartitionFilter") or by.get("requirePartitionFilter")):
        return str(by.get("field") or "_PARTITIONTIME")
    return None


def _signed_out() -> Unreachable:
    return Unreachable("Google refused the credentials for BigQuery. Check that the key is still active.")


def _explain(error: api.GoogleAPICallError, sql: str | None, seconds: float) -> DwError:
    first = next(iter(error.errors), None) or {}
    reason, message = first.get("reason", ""), first.get("message") or error.message
    if reason == "timeout" or (reason == "stopped" and "timed out" in message):
        return failures.timed_out(seconds)
    if reason == "bytesBilledLimitExceeded" or message.startswith("Query exceeded limit for bytes billed"):
        needed = re.search(r"(\d+) or higher required", message)
        return failures.TooCostly(
            f"The query would read {f'{int(needed[1]):,} bytes, ' if needed else ''}more than "
            "`maximum_bytes_billed` allows, and was not run. Check fewer partitions with a filter or a "
            "time window, or raise the cap."
        )
    if needs := re.match(
        r"Cannot query over table '(.+?)' without a filter over column\(s\) '(.+)'", message
    ):
        return QueryError(
            f"{needs[1]} can only be read with a filter on its partition column "
            f"{needs[2].replace(chr(39), '')}. Set `filter` or `window` on that column in dw.yml."
        )
    if isinstance(error, api.Unauthorized):
        return _signed_out()
    if reason in _PASSING or isinstance(error, (api.ServerError, api.TooManyRequests)):
        return failures.lost("BigQuery")
    # Only an error found in the text ends with its position there.
    if sql is None or reason in _ABOUT_THE_QUERY or re.search(r" at \[\d+:\d+\]$", message):
        return failures.rejected(message, sql or message)
    return failures.failed_on_data(failures.words(reason or "error"))
