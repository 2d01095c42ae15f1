"""The real client against the emulator. What that ignores is asserted on the requests, or played back."""

import base64
import json
from contextlib import closing
from datetime import timedelta
from urllib.parse import parse_qs

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.cloud import bigquery

import dw_core
from dw_core.errors import ConfigError, QueryError, UnknownName, Unreachable
from dw_core.warehouse.base import Family, QueryTimeout, TooCostly
from dw_core.warehouse.engines.bigquery import session as adapter
from tests.support.warehouses import NOW

pytestmark = pytest.mark.slow

EVENTS = (
    "create table shop.events (id int64, kind string, day date)"
    " partition by day options (require_partition_filter = true)",
    "insert into shop.events values (1, 'a', '2026-03-01'), (1, 'b', '2026-03-01'), (2, 'a', '2026-01-01')",
)
MUCH = {"key": "id", "metrics": {"all": {"expr": "count(*)"}, "kinds": {"expr": "count(*)", "by": "kind"}}}


@pytest.fixture
def site(on_bigquery, monkeypatch):
    monkeypatch.setattr(adapter, "RETRY_SECONDS", 0.01)
    on_bigquery.native("create table shop.orders as select 1 as id")
    return on_bigquery


def refusal(status, reason, message):
    return status, {"error": {"message": message, "errors": [{"reason": reason, "message": message}]}}


def report_table(site, name, **fields):
    """Have the tables API describe `name` as the service would."""
    table = {"tableReference": {"projectId": site.database, "datasetId": "shop", "tableId": name}, **fields}
    site.relay.rules.append(lambda request: f"/tables/{name}" in request.path and (200, table))


@pytest.mark.parametrize("form", ["credentials_path", "credentials_base64"])
def test_signs_in_with_a_service_accounts_key(site, form):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {
        "type": "service_account",
        "client_email": "checker@example.com",
        "private_key": pem.decode(),
        "token_uri": f"http://127.0.0.1:{site.port}/token",
    }
    (site.folder / "key.json").write_text(json.dumps(account))
    value = (
        "key.json" if form == "credentials_path" else base64.b64encode(json.dumps(account).encode()).decode()
    )
    grant = [(200, {"access_token": "granted", "expires_in": 3600})]
    site.relay.rules.append(lambda request: request.path == "/token" and grant[0])

    with site.open(f"{site.url}&{form}={value}") as warehouse:
        assert warehouse.run("select id from orders") == [(1,)]
    asking, *calls = site.relay.requests
    signed = parse_qs(asking.text)["assertion"][0]
    claims = jwt.decode(signed, key.public_key(), ["RS256"], options={"verify_aud": False})
    assert claims["iss"] == "checker@example.com"
    assert "https://www.googleapis.com/auth/drive" in claims["scope"].split()  # For tables over Sheets.
    assert {call.headers["Authorization"] for call in calls} == {"Bearer granted"}

    grant[0] = 400, {"error": "invalid_grant"}
    with site.open(f"{site.url}&{form}={value}") as warehouse, pytest.raises(Unreachable, match="refused"):
        warehouse.run("select 1")


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        ("credentials_base64=hunter2", "not a service account's JSON key"),
        ("credentials_base64=e30=", "not a service account's JSON key"),
        ("credentials_path=hunter2", "Cannot read the file"),
        ("maximum_bytes_biled=1", 'Did you mean "maximum_bytes_billed"'),
        ("maximum_bytes_billed=lots", "whole number"),
        ("maximum_bytes_billed=1000", "at least 10485760"),
    ],
)
def test_a_wrong_option_is_explained_without_its_secret(site, option, remedy):
    with pytest.raises(ConfigError, match=remedy) as caught, site.open(f"{site.url}&{option}"):
        pass
    assert "hunter2" not in str(caught.value)


def test_every_job_has_the_cap_the_time_limit_and_a_label(site):
    url = f"{site.url}&maximum_bytes_billed=20_000_000&statement_timeout=10m"
    site.check("shop.orders", {"metrics": {"ids": {"expr": "count(*)", "by": "id"}}}, warehouse=url)
    sent = {(j["query"]["maximumBytesBilled"], j["jobTimeoutMs"], j["labels"]["tool"]) for j in site.jobs()}
    assert sent == {("20000000", "600000", "dw-gate")}


def test_the_billing_project_runs_the_job_where_the_data_is(site):
    site.relay.rules.append(lambda _: refusal(403, "accessDenied", "Access Denied: Project payer"))
    with site.open(f"{site.url}&billing_project=payer&location=EU") as warehouse:
        with pytest.raises(QueryError, match="Access Denied"):
            warehouse.run("select 1")
        assert warehouse.database == site.database
    reference = site.relay.requests[0].body["jobReference"]
    assert (reference["projectId"], reference["location"]) == ("payer", "EU")


def test_a_callers_client_keeps_its_labels_and_the_tighter_cap(site):
    defaults = bigquery.QueryJobConfig(labels={"team": "sales"}, maximum_bytes_billed=30_000_000)
    with closing(site.connect(default_query_job_config=defaults)) as client:
        for cap in (20_000_000, 40_000_000):
            with site.open(client, f"bigquery://?maximum_bytes_billed={cap}") as warehouse:
                warehouse.run("select 1")
        assert client.default_query_job_config.to_api_repr() == defaults.to_api_repr()
        client.default_query_job_config = bigquery.QueryJobConfig(destination=f"{site.database}.shop.out")
        with pytest.raises(ConfigError, match="writes every query"), site.open(client):
            pass
    assert [job["query"]["maximumBytesBilled"] for job in site.jobs()] == ["20000000", "30000000"]
    assert site.jobs()[0]["labels"] == {"team": "sales", "tool": "dw-gate"}


def test_only_a_client_made_here_is_closed(site, monkeypatch):
    closed = []  # A closed client would still answer.
    monkeypatch.setattr(bigquery.Client, "close", lambda self: closed.append(self.project))
    for source in (f"{site.url}&billing_project=ours", site.connect()):
        with site.open(source):
            pass
    assert closed == ["ours"]


def test_a_known_name_costs_one_request_and_no_query(site):
    with site.open() as warehouse:
        warehouse.describe(f"`{site.database}.shop.orders`")
    assert [request.method for request in site.relay.requests] == ["GET"]
    with (
        site.open(site.url.replace("/shop", "")) as warehouse,
        pytest.raises(UnknownName, match="no dataset"),
    ):
        warehouse.describe("orders")


@pytest.mark.parametrize("bound", [{"filter": "day >= '2026-03-01'"}, {"window": "day"}])
def test_a_partition_filter_reaches_every_query(site, bound):
    site.native(*EVENTS)
    midnight = NOW.replace(hour=0)
    report = site.check("shop.events", MUCH | bound, window=dw_core.Window(midnight - timedelta(1), midnight))
    assert report.outcome == "fail"
    assert [r.value for r in report.results if r.check in ("row_count", "metric")] == [2, 2, 1, 1]
    assert len(site.statements()) > 1
    assert all("2026-03-01" in sql.partition("WHERE")[2] for sql in site.statements())


def test_without_a_required_filter_nothing_is_scanned(site):
    site.native(*EVENTS)
    report = site.check("shop.events", MUCH)
    assert report.outcome == "error"
    assert "day" in report.results[0].detail
    assert site.statements() == []


@pytest.mark.parametrize(
    ("fields", "column"),
    [
        ({"requirePartitionFilter": True, "timePartitioning": {"type": "DAY"}}, "_PARTITIONTIME"),
        ({"requirePartitionFilter": True, "rangePartitioning": {"field": "bucket"}}, "bucket"),
        ({"timePartitioning": {"type": "DAY", "field": "day"}}, None),
        (
            {
                "externalDataConfiguration": {
                    "hivePartitioningOptions": {"requirePartitionFilter": True, "fields": ["dt"]}
                }
            },
            "dt",
        ),
    ],
)
def test_each_kind_of_partitioning_names_its_column(site, fields, column):
    report_table(site, "t", **fields)
    with site.open() as warehouse:
        assert warehouse.describe("shop.t").required_filter == column


def test_nested_types_are_spelt_out_so_that_a_change_inside_shows(site):
    inner = [{"name": "city", "type": "STRING"}, {"name": "zips", "type": "INTEGER", "mode": "REPEATED"}]
    report_table(site, "t", schema={"fields": [{"name": "addr", "type": "RECORD", "fields": inner}]})
    with site.open() as warehouse:
        relation = warehouse.describe("shop.t")
    assert relation.column("`ADDR`").type == "STRUCT<city STRING, zips ARRAY<INT64>>"
    assert relation.families == {"addr": Family.STRUCT}


def test_json_null_counts_as_null_when_asked(site):
    site.native(
        "create table shop.docs (doc json)",
        "insert into shop.docs values (null), (json 'null'), (json '{}'), (json '[1]')",
    )
    report_table(site, "docs", schema={"fields": [{"name": "doc", "type": "JSON"}]})
    report = site.check("shop.docs", {"columns": {"doc": {"json_null": True}}})
    assert [r.value for r in report.results if r.check == "null_rate"] == [0.5]


OVER_THE_CAP = "Query exceeded limit for bytes billed: 20000000. 31457280 or higher required."
NO_DRIVE = "Access Denied: BigQuery BigQuery: Permission denied while getting Drive credentials."
NO_FILTER = (
    "Cannot query over table 'p.shop.events' without a filter over column(s) 'day' "
    "that can be used for partition elimination"
)


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (refusal(400, "invalidQuery", "Bad int64 value: private"), QueryError, "failed while it ran"),
        (refusal(400, "invalidQuery", "Unrecognized name: nope at [1:8]"), QueryError, "name: nope"),
        (refusal(400, "invalidQuery", NO_FILTER), QueryError, "partition column day"),
        (refusal(400, "bytesBilledLimitExceeded", OVER_THE_CAP), TooCostly, "31,457,280 bytes"),
        (refusal(500, "bytesBilledLimitExceeded", OVER_THE_CAP), TooCostly, "raise the cap"),
        (refusal(499, "stopped", "Job execution was cancelled: Job timed out"), QueryTimeout, "limit"),
        (refusal(403, "accessDenied", NO_DRIVE), QueryError, "Share the file"),
        (refusal(403, "rateLimitExceeded", "Exceeded rate limits"), Unreachable, "Try again"),
        (refusal(503, "backendError", "Backend error"), Unreachable, "Try again"),
    ],
)
def test_errors_are_told_apart(site, answer, kind, words):
    error = site.error_after(answer)
    assert type(error) is kind
    assert words in str(error)
    assert "private" not in str(error)


def test_a_job_that_outlasts_its_limit_is_cancelled(site):
    reference = {"projectId": site.database, "jobId": "slow"}
    job = {"jobReference": reference, "configuration": {"query": {}}, "status": {"state": "RUNNING"}}
    site.relay.rules.append(lambda _: (200, {**job, "job": job, "jobComplete": False}))
    with site.open() as warehouse, pytest.raises(QueryTimeout):
        warehouse.run("select 1", timeout=0.2)
    assert "/cancel" in site.relay.requests[-1].path


def test_a_service_that_does_not_answer_is_worth_a_retry(site):
    site.relay.stop()
    report = site.check("shop.orders", {"key": "id"})
    assert (report.outcome, report.retryable) == ("error", True)


def test_an_empty_array_counts_as_null_since_none_is_ever_stored(site):
    site.native(
        "create table shop.posts as select 1 as id, ['a'] as tags union all select 2, array<string>[]"
    )
    report = site.check("shop.posts", {"columns": {"tags": {"null_rate": {"max": 0}}}})
    assert {r.column: r.value for r in report.results if r.check == "null_rate"} == {"id": 0, "tags": 0.5}
    assert report.outcome == "fail"


def test_the_analyzer_refuses_what_the_emulator_forgives(site):
    sql = "select count(*) from shop.orders where id = '1'"
    site.native(sql)
    with pytest.raises(AssertionError, match="No matching signature"):
        site.vet(sql)
