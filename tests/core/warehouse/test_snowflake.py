"""The real connector against fakesnow. What that cannot show is asserted on the requests."""

import base64
import time
from contextlib import closing
from urllib.parse import quote

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding

from dw_core.errors import ConfigError, QueryError, Unreachable
from dw_core.warehouse.base import QueryTimeout
from dw_core.warehouse.engines.snowflake import session as adapter

pytestmark = pytest.mark.slow


@pytest.fixture
def site(on_snowflake, monkeypatch):
    monkeypatch.setattr(adapter, "RETRY_PAUSES", (0, 0))
    on_snowflake.native("create table shop.orders as select 1 as id")
    return on_snowflake


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


def written(key, encoding, passphrase=None):
    lock = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    return key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, lock)


def refusal(code, message, state="XX000"):
    return 200, {"success": False, "code": code, "message": message, "data": {"sqlState": state}}


@pytest.mark.parametrize("form", ["file", "encrypted file", "PEM", "base64 PEM", "base64 DER"])
def test_signs_in_with_a_key_pair_role_and_warehouse(site, key, form):
    (site.folder / "key.p8").write_bytes(written(key, Encoding.PEM))
    (site.folder / "locked.p8").write_bytes(written(key, Encoding.PEM, b"open sesame"))
    option = {
        "file": "private_key_file=key.p8",
        "encrypted file": "private_key_file=locked.p8&private_key_file_pwd=open%20sesame",
        "PEM": f"private_key={quote(written(key, Encoding.PEM))}",
        "base64 PEM": f"private_key={base64.b64encode(written(key, Encoding.PEM)).decode()}",
        "base64 DER": f"private_key={base64.b64encode(written(key, Encoding.DER)).decode()}",
    }[form]
    with site.open(f"snowflake://checker@{site.place}&role=READER&warehouse=SMALL&{option}") as warehouse:
        assert warehouse.database == site.database
    login = site.relay.requests[0]
    assert "roleName=READER" in login.path
    assert "warehouse=SMALL" in login.path
    assert login.body["data"]["AUTHENTICATOR"] == "SNOWFLAKE_JWT"
    assert jwt.decode(login.body["data"]["TOKEN"], key.public_key(), ["RS256"])["sub"] == "ACME.CHECKER"


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        ("private_key_file=locked.p8&private_key_file_pwd=hunter2", "passphrase"),
        ("private_key_file=locked.p8", "passphrase"),
        ("private_key=hunter2", "PEM or as base64"),
        ("private_key_file=hunter2", "Cannot read the file"),
        ("rol=hunter2", 'Did you mean "role"'),
        ("role=READER", "no way to sign in"),
        (f"authenticator=oauth&query_tag={'x' * 2001}", "Shorten it"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_sign_in_is_explained_without_its_secret(site, key, option, remedy):
    (site.folder / "locked.p8").write_bytes(written(key, Encoding.PEM, b"open sesame"))
    url = f"snowflake://checker@{site.place}&{option}"
    with pytest.raises(ConfigError, match=remedy) as caught, site.open(url):
        pass
    assert "hunter2" not in str(caught.value)
    assert not site.relay.requests


def test_a_refused_sign_in_shows_no_password(site):
    site.relay.rules.append(lambda _: refusal("390100", "Incorrect password hunter2 was specified."))
    with pytest.raises(Unreachable, match=r"Incorrect password \*\*\*"), site.open():
        pass


def test_every_statement_has_the_tag_and_the_time_limit(site):
    site.check("shop.orders", warehouse=f"{site.url}&query_tag=nightly&statement_timeout=10m")
    sent = [r.body for r in site.relay.requests if "sqlText" in r.body]
    settings = {"QUERY_TAG": "nightly", "STATEMENT_TIMEOUT_IN_SECONDS": 600, "MULTI_STATEMENT_COUNT": 1}
    assert [body["parameters"] for body in sent] == [settings] * len(sent)
    assert {body["sqlText"].split()[0] for body in sent} == {"SELECT", "WITH", "SHOW", "DESCRIBE"}


def test_a_callers_session_gets_the_tag_without_being_altered(site):
    with closing(site.connect(port=site.port)) as connection:
        site.check("shop.orders", warehouse=connection)
        assert {sql.split()[0] for sql in site.statements()} == {"SELECT", "WITH", "SHOW", "DESCRIBE"}
    tags = {r.body["parameters"]["QUERY_TAG"] for r in site.relay.requests if "sqlText" in r.body}
    assert tags == {"dw-gate"}


def test_only_a_session_opened_here_is_closed(site, monkeypatch):
    closed = []  # fakesnow's sessions survive being closed.
    monkeypatch.setattr(
        adapter.connector.SnowflakeConnection, "close", lambda self, **_: closed.append(self.user)
    )
    for source in (site.url, site.connect()):
        with site.open(source):
            pass
    assert closed == ["checker"]


def test_a_known_name_is_found_without_listing_the_catalogue(site):
    with site.open() as warehouse:
        warehouse.describe("shop.orders")
    assert site.statements()[1:] == [
        f"""SHOW TERSE OBJECTS LIKE 'orders' IN SCHEMA "{site.database}"."SHOP\"""",
        f'DESCRIBE TABLE "{site.database}"."SHOP"."ORDERS"',
    ]


def test_a_long_schema_is_listed_page_by_page(site, monkeypatch):
    monkeypatch.setattr(adapter, "PAGE", 2)
    pages = {"LIMIT 2": "AB", "FROM 'B'": "CD", "FROM 'D'": "E"}

    def show(sql):
        (names,) = (names for ending, names in pages.items() if sql.endswith(ending))
        return [(None, name, "TABLE", site.database, "SHOP") for name in names]

    with site.open() as warehouse:
        monkeypatch.setattr(warehouse, "run", show)
        assert warehouse.tables_in("shop") == [f"SHOP.{name}" for name in "ABCDE"]


def test_a_table_in_another_database_keeps_its_own_identity(site):
    other = f"{site.database}_RAW"
    site.native(
        f"create database {other}",
        f"create schema {other}.shop",
        f"create table {other}.shop.orders (id int)",
    )
    assert site.check("shop.orders").outcome == "learning"
    report = site.check(f"{other}.shop.orders")
    assert (report.table, report.outcome) == (f"{other.lower()}.shop.orders", "fail")


def test_a_text_that_only_grows_longer_is_not_retyped(site):
    for size in (5, 9):
        site.native(f"create or replace table shop.t (v varchar({size}))", "insert into shop.t values ('a')")
        assert site.check("shop.t").outcome == "learning"


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (refusal("100038", "Numeric value 'private' is not recognized", "22018"), QueryError, "100038"),
        (refusal("100069", "Error parsing JSON: unknown keyword private", "22P02"), QueryError, "100069"),
        (refusal("000904", "SQL compilation error:\ninvalid identifier 'NOPE'"), QueryError, "'NOPE'"),
        (refusal("000630", "Statement reached its statement or warehouse timeout"), QueryTimeout, "limit"),
        (refusal("000606", "No active warehouse selected"), QueryError, "warehouse="),
        (refusal("000603", "SQL execution internal error: private"), Unreachable, "error 000603"),
        (refusal("000604", "SQL execution canceled"), Unreachable, "gave the query up"),
        (refusal("390111", "Session no longer exists."), Unreachable, "lost"),
        ((503, {}), Unreachable, "lost"),
        ((401, {}), Unreachable, "lost"),
    ],
)
def test_errors_are_told_apart(site, answer, kind, words):
    error = site.error_after(answer)
    assert type(error) is kind
    assert words in str(error)
    assert "private" not in str(error)


def test_one_dropped_request_is_sent_again_but_a_dead_server_is_given_up(site):
    with site.open() as warehouse:
        answers = [(503, {})]
        site.relay.rules.append(lambda _: answers and answers.pop())
        assert warehouse.run("select 1") == [(1,)]
        site.relay.stop()
        with pytest.raises(Unreachable):
            warehouse.run("select 1")


def metric_after(site, *answers):
    """The result of a metric whose statement gets each of `answers` in turn, and then the stand-in's."""
    left = list(answers)
    site.relay.rules.append(lambda request: "4242" in request.text and left and left.pop(0))
    report = site.check("shop.orders", {"metrics": {"m": {"expr": "max(id) + 4242"}}})
    (result,) = (result for result in report.results if result.check == "metric")
    return result


def test_a_refused_statement_is_an_error_of_its_own_check(site):
    result = metric_after(site, refusal("000904", "SQL compilation error: invalid identifier 'ID'"))
    assert result.outcome == "error"
    assert "invalid identifier 'ID'" in result.detail


def test_an_internal_error_is_tried_again(site):
    internal = refusal("000603", "SQL execution internal error: Processing aborted due to error 300010")
    assert metric_after(site, internal).value == 4243


def test_a_limit_of_the_virtual_warehouse_is_not_blamed_on_the_url(site):
    message = "Statement reached its statement or warehouse timeout of 60 second(s) and was canceled."
    detail = metric_after(site, refusal("000630", message, "57014")).detail
    assert "limit of 60 s" in detail
    assert "STATEMENT_TIMEOUT_IN_SECONDS on the Snowflake warehouse" in detail


def test_a_timeout_that_arrives_just_after_the_limit_is_no_lost_connection(site):
    message = "Statement reached its statement or warehouse timeout of 1 second(s) and was canceled."

    def answer_late(request):
        if "4242" in request.body.get("sqlText", ""):
            time.sleep(1.5)
            return refusal("000630", message, "57014")
        return None

    site.relay.rules.append(answer_late)
    with site.open() as warehouse, pytest.raises(QueryTimeout, match="limit of 1 s"):
        warehouse.run("select 4242", timeout=1)
    assert site.statements().count("select 4242") == 1
