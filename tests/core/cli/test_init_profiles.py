"""What `dw init` makes of a profile, beside what dbt resolves and what the drivers are sent."""

import json
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import duckdb
import psycopg
import pytest

import dw_core
from dw_core.warehouse.url import parse_url
from tests.support.dbt_project import run_dbt, write_project
from tests.support.shop import run_dw
from tests.support.stand_ins import Relay

MODEL = {"resource_type": "model", "name": "orders", "relation_name": '"shop"."main"."orders"'}


def start(folder, outputs, target="dev", **more):
    """Run `dw init` beside a project that has these targets."""
    manifest = json.dumps({"nodes": {"model.shop.orders": MODEL}})
    profiles = {"shop": {"target": target, "outputs": outputs}, **more}
    write_project(folder / "dbt", {"profiles.yml": profiles, "target/manifest.json": manifest})
    done = run_dw(folder, "init")
    assert done.status == 0, done.err
    assert "hunter2" not in (folder / "dw.yml").read_text() + done.out
    return done


def url_in(folder):
    with dw_core.Project.load(folder) as project:
        return parse_url(project.config.warehouse)


PLAIN = {"type": "postgres", "host": "dev", "port": 1, "user": "u", "dbname": "d", "schema": "s"}
PLAIN["password"] = "{{ env_var('PW', '') }}"
TARGETS = {
    "dev": PLAIN,
    "prod": {**PLAIN, "host": "prod"},
    "computed": {
        **PLAIN,
        "type": "{{ env_var('KIND', 'postgres') }}",
        "host": "{% if env_var('STAGE') == 'Live' %}live{% else %}test{% endif %}",
        "dbname": "shop_{{ env_var('STAGE') | lower }}",
        "port": "{{ env_var('BASE', '5000') | int + 432 }}",
        "user": "{{ var('who', 'nobody') }}",
    },
    "nested": {
        **PLAIN,
        "host": "{{ env_var('FIRST', env_var('SECOND', 'last')) }}",
        "password": "{{ env_var('PW', env_var('OLD_PW')) }}",
        "role": "{{ env_var('ROLE', '') }}",
        "sslmode": "{{ env_var('SSL', 'require') }}",
    },
}
CASES = {
    "default": {},
    "target": {"DBT_TARGET": "prod", "PW": "hunter2"},
    "newer name": {"DBT_TARGET": "dev", "DBT_ENGINE_TARGET": "prod"},
    "profile": {"DBT_PROFILE": "other"},
    "computed": {"DBT_TARGET": "computed", "STAGE": "Live"},
    "innermost": {"DBT_TARGET": "nested", "OLD_PW": "hunter2/@"},
    "inner": {"DBT_TARGET": "nested", "SECOND": "second", "OLD_PW": "hunter2", "SSL": ""},
    "outer": {"DBT_TARGET": "nested", "FIRST": "first", "PW": "hunter2", "OLD_PW": "x", "ROLE": "reader"},
}
OTHER = {"target": "only", "outputs": {"only": {**PLAIN, "host": "other"}}}
ASK_DBT = """
import json, os, sys
from dbt.cli.main import dbtRunner
from dbt.cli import requires
found, load, before = {}, requires.load_profile, dict(os.environ)
class Loaded(Exception): pass
def stop_at_the_profile(*arguments):
    found[name] = load(*arguments).credentials.to_dict()
    raise Loaded
requires.load_profile = stop_at_the_profile
for name, variables in json.loads(sys.argv[1]).items():
    os.environ.clear()
    os.environ.update(before | variables)
    dbtRunner().invoke(["--log-level", "none", "parse"])
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def resolved_by_dbt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiles")
    write_project(folder, {"profiles.yml": {"shop": {"target": "dev", "outputs": TARGETS}, "other": OTHER}})
    command = [sys.executable, "-c", ASK_DBT, json.dumps(CASES)]
    return json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_warehouse_is_the_one_that_dbt_resolves(tmp_path, monkeypatch, resolved_by_dbt, case):
    for name, value in CASES[case].items():
        monkeypatch.setenv(name, value)
    start(tmp_path, TARGETS, other=OTHER)
    url, dbt = url_in(tmp_path), resolved_by_dbt[case]
    assert (url.host, url.path) == (f"{dbt['host']}:{dbt['port']}", dbt["database"])
    assert (url.user, url.password) == (dbt["user"], dbt["password"])
    assert url.options == {name: dbt[name] for name in ("role", "sslmode") if dbt[name]}


def test_a_value_is_not_computed_from_a_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("DBT_ENV_SECRET_HOST", "hunter2")
    done = start(tmp_path, {"dev": {**PLAIN, "host": "{{ env_var('DBT_ENV_SECRET_HOST') | lower }}"}})
    assert "Fill in `warehouse` yourself" in done.out


def test_a_manifest_of_another_target_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.setenv("DBT_TARGET", "prod")
    files = {"dev": "shop.duckdb", "prod": "live.duckdb"}
    done = start(tmp_path, {name: {"type": "duckdb", "path": path} for name, path in files.items()})
    assert "Run `dbt parse --target prod`" in done.out


@pytest.mark.slow
def test_the_warehouse_can_read_models_in_and_over_attached_files(tmp_path, monkeypatch):
    monkeypatch.setenv("FILE", "shop.duckdb")
    attach = [{"path": "raw.duckdb"}, {"path": "second.duckdb", "alias": "marts"}]
    output = {"type": "duckdb", "path": "{{ env_var('FILE') }}", "attach": attach}
    files = {
        "profiles.yml": {"shop": {"target": "dev", "outputs": {"dev": output}}},
        "models/over.sql": "select * from raw.main.orders",
        "models/beside.sql": "select 1 as id",
        "models/inside.sql": "{{ config(database='marts', materialized='table') }} select 1 as id",
    }
    write_project(tmp_path / "dbt", files)
    with duckdb.connect(tmp_path / "dbt/raw.duckdb") as raw:
        raw.execute("create table orders as select 1 as id")
    run_dbt(tmp_path / "dbt", first="run")
    assert "dbt parse" not in run_dw(tmp_path, "init").out
    done = run_dw(tmp_path, "check", "over", "beside", "inside")
    assert done.status == 0, done.out + done.err


@pytest.mark.slow
@pytest.mark.parametrize("role", ["Init_Reader", '"init reader"'])
def test_postgres_is_read_as_the_profile_s_role(tmp_path, postgres, role):
    address = urlsplit(postgres.database())
    user = f"init_user_{len(role)}"
    with psycopg.connect(address.geturl(), autocommit=True) as admin:
        admin.execute(
            f"create role {role}; create role {user} login noinherit in role {role};"
            f"create table orders as select 1 as id; grant select on orders to {role}"
        )
    place = {"host": address.hostname, "port": address.port, "dbname": address.path[1:]}
    start(tmp_path, {"dev": {**PLAIN, **place, "user": user, "role": role, "password": ""}})
    done = run_dw(tmp_path, "check", "public.orders")
    assert done.status == 0, done.out + done.err


@pytest.fixture
def sign_in_to_snowflake(tmp_path, monkeypatch):
    """Gives the arguments that the connector gets for a profile. It is never let connect."""
    from snowflake import connector

    def sign_in(**fields):
        seen = {}

        def connect(**arguments):
            seen.update(arguments)
            raise OSError("not connecting")

        monkeypatch.setattr(connector, "connect", connect)
        for name in ("TOKEN", "PASSWORD", "OAUTH_CLIENT_SECRET"):
            monkeypatch.setenv(f"DW_WAREHOUSE_{name}", name.lower())
        start(tmp_path, {"dev": {"type": "snowflake", "account": "acme", "database": "shop", **fields}})
        done = run_dw(tmp_path, "check", "orders")
        return SimpleNamespace(arguments=seen, out=done.out)

    return sign_in


ROUTE = {"host": "127.0.0.1", "port": 1, "protocol": "http", "proxy_host": "127.0.0.1", "proxy_port": 2}
IDENTITY = {"workload_identity_provider": "AZURE", "workload_identity_entra_resource": "api://a/b"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "arguments"),
    [
        ({"password": "hunter2", **ROUTE}, {"password": "password", **ROUTE}),
        ({"password": "hunter2", "account": "org-my_shop"}, {"account": "org-my-shop"}),
        ({"password": "hunter2", "account": "{{ env_var('ACCOUNT', 'my_shop') }}"}, {"account": "my-shop"}),
        ({"authenticator": "jwt", "token": "hunter2"}, {"authenticator": "oauth", "token": "token"}),
        (
            {"authenticator": "workload_identity", **IDENTITY},
            {"authenticator": "WORKLOAD_IDENTITY", **IDENTITY},
        ),
        ({"authenticator": "externalbrowser"}, {"client_store_temporary_credential": True}),
    ],
)
def test_snowflake_s_connector_gets_what_dbt_gives_it(sign_in_to_snowflake, fields, arguments):
    given = sign_in_to_snowflake(**fields).arguments
    assert {name: given.get(name) for name in arguments} == arguments


@pytest.fixture
def service():
    """A server that answers by its `rules` alone."""
    relay = Relay(None)
    yield relay
    relay.stop()


@pytest.mark.slow
@pytest.mark.parametrize("status", [200, 400])
def test_a_snowflake_oauth_client_trades_its_refresh_token(sign_in_to_snowflake, service, status):
    service.rules.append(lambda _: (status, {"access_token": "fresh"}))
    client = {"oauth_client_id": "id", "oauth_client_secret": "hunter2", "token": "hunter2"}
    place = {"host": "127.0.0.1", "port": service.server_port, "protocol": "http"}
    done = sign_in_to_snowflake(authenticator="oauth", **client, **place)
    assert done.arguments.get("token") == ("fresh" if status == 200 else None)
    assert status == 200 or "no access token (400)" in done.out
    request = service.requests[0]
    assert (request.path, parse_qs(request.text)["refresh_token"]) == ("/oauth/token-request", ["token"])


@pytest.mark.slow
@pytest.mark.parametrize("project", ["example.com:shop", "{{ env_var('PROJECT', 'example.com:shop') }}"])
def test_bigquery_signs_in_with_oauth_secrets_to_a_project_in_a_domain(
    tmp_path, monkeypatch, service, project
):
    there = f"http://127.0.0.1:{service.server_port}"
    service.rules.append(lambda request: request.path == "/token" and (200, {"access_token": "fresh"}))
    service.rules.append(lambda _: (404, {"error": {"message": "Not found"}}))
    monkeypatch.setenv("DW_WAREHOUSE_REFRESH_TOKEN", "refresh")
    monkeypatch.setenv("DW_WAREHOUSE_CLIENT_SECRET", "secret")
    monkeypatch.setitem(MODEL, "relation_name", "`example.com:shop`.`main`.`orders`")
    secrets = {"refresh_token": "hunter2", "client_secret": "hunter2", "client_id": "id"}
    output = {"type": "bigquery", "method": "oauth-secrets", "project": project, "dataset": "main"}
    start(tmp_path, {"dev": {**output, **secrets, "token_uri": f"{there}/token", "api_endpoint": there}})

    done = run_dw(tmp_path, "check", "orders")
    assert done.out.startswith("main.orders: error"), done.err
    asking, first, *_ = service.requests
    assert parse_qs(asking.text)["refresh_token"] == ["refresh"]
    assert first.headers["Authorization"] == "Bearer fresh"
    assert "/projects/example.com:shop/datasets/main" in first.path
