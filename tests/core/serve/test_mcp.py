"""The MCP SDK's client against `dw serve` under a path, with nanoidp's tokens."""

import asyncio
import re
import time
from datetime import datetime, timedelta, timezone

import httpx2
import jwt
import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric import rsa
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from starlette.responses import Response
from starlette.testclient import TestClient

from dw_core import Identity, Person, Refused
from dw_core.approvals.identity import Account
from dw_core.demo.processes import free_port
from dw_core.errors import ConfigError
from dw_core.serve.admission import Proof
from dw_core.serve.app import build_app
from dw_core.serve.projects import Projects
from dw_core.serve.sessions import COOKIE, Sessions
from dw_core.workflows.deciding.amend import reset_plan
from dw_core.workflows.reading.audit import audit_trail
from tests.support.provider import CLIENT_SECRET, PASSWORD, private_key
from tests.support.served import SECRET, dw_serve, nginx
from tests.support.shop import Shop

pytestmark = pytest.mark.slow
BOT_KEY, LEAD_KEY = "b" * 32, "l" * 32
KEYS = {
    "triage_bot": {"key": BOT_KEY},
    "lead_assistant": {"key": LEAD_KEY, "person": "sales_lead@example.com"},
}
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
PROPOSAL = {"incident": "INC-1", "rebuild": ["main.stores"]}


@pytest.fixture(scope="module")
def served(tmp_path_factory, provider):
    """An incident, behind nginx at https://127.0.0.1:PORT/dw."""
    folder, port, target = tmp_path_factory.mktemp("mcp"), free_port(), free_port()
    with Shop(folder) as shop:
        shop.url, shop.now = f"https://127.0.0.1:{port}/dw", datetime.now(timezone.utc) - timedelta(days=1)
        oidc = {**provider.settings, "name_claim": "sub"}
        mcp = {"keys": KEYS, "oauth": {"issuer": provider.url}}
        shop.configure(
            domain={"approvers": ["sales_lead", "finance_lead"], "allow_self_approval": True},
            people={"sales_lead": {"email": "sales_lead@example.com"}},
            services=["nightly_agent"],
            serve={"url": shop.url, "secret": SECRET, "oidc": oidc, "mcp": mcp},
        )
        shop.break_orders()
        with dw_serve(folder, target), nginx(folder / "nginx", port, "/dw", target):
            yield shop


@pytest.fixture
def fresh(served):
    """With the plan that dw-gate made, and nobody's proposal."""
    reset_plan(served.project, "INC-1", Person("sales_ops"))
    return served


def token_of(provider, account, resource):
    form = {"grant_type": "password", "username": account, "password": PASSWORD, "resource": resource}
    answer = httpx2.post(f"{provider.url}/token", data=form, auth=("dw-gate", CLIENT_SECRET), verify=False)
    return answer.raise_for_status().json()["access_token"]


def altered(provider, token, key=None, algorithm="RS256", **changes):
    """The token with other claims, where None takes one out, and by default with the provider's signature."""
    claims = jwt.decode(token, options={"verify_signature": False}) | changes
    key = key or private_key(provider.folder)
    header = {"kid": jwt.get_unverified_header(token)["kid"]}
    kept = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(kept, None if algorithm == "none" else key, algorithm, header)


def converse(shop, token, talk):
    async def run():
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, verify=False, timeout=60) as http,
            Client(streamable_http_client(f"{shop.url}/mcp", http_client=http)) as client,
        ):
            return await talk(client)

    return asyncio.run(run())


def knock(shop, token=None, **headers):
    headers["Accept"] = "application/json, text/event-stream"
    if token:
        headers["Authorization"] = b"Bearer " + token.encode()
    return httpx2.post(f"{shop.url}/mcp", json=LIST_TOOLS, headers=headers, verify=False, timeout=60)


def test_an_agent_with_a_key_looks_and_can_neither_decide_nor_read_a_file(served):
    (served.folder / "private.csv").write_text("word\nconfidential\n")

    async def talk(client):
        cause = await client.call_tool("get_root_cause", {"incident": "INC-1"})
        refused = [
            await client.call_tool("review_change", {"base": "private.csv"}),
            await client.call_tool("run_quality_check", {"table": "private.csv"}),
            await client.call_tool("run_quality_check", {"table": f"'{served.folder}/private.csv'"}),
            await client.call_tool("approve", {"incident": "INC-1"}),
        ]
        return (await client.list_tools()).tools, cause, refused

    tools, cause, refused = converse(served, BOT_KEY, talk)
    assert cause.structured_content["diagnosis"]["summary"] == served.incident("INC-1").diagnosis.summary
    assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == [
        "remediate",
        "request_access",
    ]
    assert not {"base", "manifest", "agent"} & {
        key for tool in tools for key in tool.input_schema["properties"]
    }
    assert all(reply.is_error and "confidential" not in str(reply) for reply in refused)


@pytest.mark.parametrize(
    ("caller", "proposers"),
    [
        ("key", ["triage_bot"]),
        ("a person's key", ["lead_assistant", "sales_lead"]),
        ("a person's token", ["dw-gate (OAuth client)", "sales_lead"]),
        ("a program's token", ["nightly_agent"]),
    ],
)
def test_the_record_names_the_agent_and_its_person_cannot_approve(fresh, provider, caller, proposers):
    own = token_of(provider, "sales_lead", f"{fresh.url}/mcp")
    tokens = {"key": BOT_KEY, "a person's key": LEAD_KEY, "a person's token": own}
    token = tokens.get(caller) or altered(provider, own, sub="nightly_agent")
    posing = {**PROPOSAL, "agent": {"itself": {"name": "finance_lead"}}}
    assert not converse(fresh, token, lambda client: client.call_tool("remediate", posing)).is_error
    assert [person.name for person in fresh.incident("INC-1").plan.proposers] == proposers
    assert audit_trail(fresh.project, "INC-1")[-1].actor == proposers[0]
    if "sales_lead" in proposers:
        with pytest.raises(Refused, match="proposed this plan"):
            fresh.decide("INC-1", person=Person("sales_lead", Identity.SLACK))


def test_only_a_valid_key_or_token_is_let_in(served, provider):
    good = token_of(provider, "sales_lead", f"{served.url}/mcp")
    response = Response()
    proof = Proof("sales_lead", Account(provider.url, "sales_lead"))
    Sessions(served.project.config.serve).start(served.project, proof, response)
    cookie = response.headers["set-cookie"].partition(";")[0]
    assert httpx2.get(f"{served.url}/", headers={"Cookie": cookie}, verify=False).status_code == 200

    refused = {
        "nothing": None,
        "a wrong key": "x" * 32,
        "a key beyond ASCII": "é" * 32,
        "another audience": token_of(provider, "sales_lead", "https://other.example.com/mcp"),
        "no audience": altered(provider, good, aud=None),
        "expired": altered(provider, good, exp=int(time.time()) - 60),
        "never expiring": altered(provider, good, exp=None),
        "another issuer": altered(provider, good, iss="https://other.example.com"),
        "another signer": altered(provider, good, rsa.generate_private_key(65537, 2048)),
        "unsigned": altered(provider, good, algorithm="none"),
        "a shared secret": altered(provider, good, SECRET, "HS256"),
        "an algorithm that is not listed": altered(provider, good, algorithm="RS512"),
        "someone who may not look": token_of(provider, "stranger", f"{served.url}/mcp"),
        "a session": cookie.removeprefix(f"{COOKIE}="),
    }
    assert {name: knock(served, token).status_code for name, token in refused.items()} == dict.fromkeys(
        refused, 401
    )
    assert knock(served, Cookie=cookie).status_code == 401
    assert knock(served, altered(provider, good, iat=int(time.time()) + 20)).status_code == 200
    log = (served.folder / "serve.log").read_text()
    assert "expired" in log
    assert not any(token in log for token in refused.values() if token)


def test_a_client_without_a_token_is_led_to_the_issuer_through_the_proxy(served, provider):
    address = re.search(r'resource_metadata="(.*?)"', knock(served).headers["WWW-Authenticate"])[1]
    metadata = httpx2.get(address, verify=False).json()
    assert metadata == {"resource": f"{served.url}/mcp", "authorization_servers": [provider.url]}


def app_with(shop, provider, mcp, **more):
    shop.configure(serve={"url": "https://dw.example.com", "secret": SECRET, "mcp": mcp, **more})
    return build_app(Projects(shop.folder / "dw.yml"))


def test_a_token_needs_its_scopes_and_by_default_a_verified_address(shop, provider):
    shop.configure(people={"sales_lead": {"email": "sales_lead@example.com"}})
    token = token_of(provider, "sales_lead", "https://dw.example.com/mcp")
    named = {"email": "sales_lead@example.com", "email_verified": True}
    with TestClient(app_with(shop, provider, {"oauth": {"issuer": provider.url, "scopes": "dw"}})) as client:
        for changes, status in [
            ({**named, "scope": "openid dw"}, 200),
            ({**named, "scope": "openid"}, 403),
            ({**named, "scope": "dw", "email_verified": None}, 401),
        ]:
            headers = {"Authorization": f"Bearer {altered(provider, token, **changes)}"}
            assert client.post("/mcp", json=LIST_TOOLS, headers=headers).status_code == status


def test_it_is_off_until_set_up_and_each_edit_counts_at_once(shop, provider):
    unset = {"keys": {"bot": {"key": "${UNSET_KEY_OF_A_BOT_WITH_A_LONG_NAME}"}}}
    with TestClient(app_with(shop, provider, None, oidc=provider.settings)) as client:
        for mcp, statuses in [
            (None, [404, 404]),
            ({"keys": KEYS}, [200, 200]),
            ({"keys": {"triage_bot": KEYS["triage_bot"]}}, [200, 401]),
            (unset, [503, 503]),
            ({"no_such_setting": 1}, [503, 503]),
        ]:
            config = shop.config | {"serve": shop.config["serve"] | {"mcp": mcp}}
            (shop.folder / "dw.yml").write_text(yaml.safe_dump(config))
            answers = [
                client.post("/mcp", json=LIST_TOOLS, headers={"Authorization": f"Bearer {key}"})
                for key in (BOT_KEY, LEAD_KEY)
            ]
            assert [answer.status_code for answer in answers] == statuses
            assert ("get_root_cause" in answers[0].text) == (statuses[0] == 200)


@pytest.mark.parametrize(
    ("mcp", "remedy"),
    [
        ({}, "give `keys`, `oauth` or both"),
        ({"keys": {"bot": {"key": "short"}}}, "openssl rand"),
        ({"keys": {"bot": {"key": BOT_KEY}, "twin": {"key": BOT_KEY}}}, "its own"),
        ({"keys": {"bot": {"key": "${UNSET_KEY_OF_A_BOT_WITH_A_LONG_NAME}"}}}, "is not set"),
        ({"keys": {"bot": {"key": BOT_KEY, "person": "sales_leed"}}}, 'Did you mean "sales_lead"'),
        ({"oauth": {"issuer": "http://login.example.com"}}, "https://"),
        ({"oauth": {"issuer": "https://login.example.com", "algorithms": "HS256"}}, "RS256"),
        ({"oauth": {"issuer": "https://login.example.com", "audience": "dw-gate"}}, "ID token"),
    ],
)
def test_unsafe_settings_stop_the_server_from_starting(tmp_path, provider, mcp, remedy):
    serve = {"url": "https://dw.example.com", "secret": SECRET, "mcp": mcp, "oidc": provider.settings}
    config = {"serve": serve, "domains": {"sales": {"approvers": ["sales_lead"]}}}
    (tmp_path / "dw.yml").write_text(yaml.safe_dump(config))
    with pytest.raises(ConfigError, match=remedy):
        build_app(Projects(tmp_path / "dw.yml"))
