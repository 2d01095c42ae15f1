"""Deciding from Slack's stand-in. The test client returns once all that follows the answer is done."""

import json
import threading
from contextlib import contextmanager

import pytest
from starlette.testclient import TestClient

from dw_core import Identity, Person, Project, claim_rebuilds, finish_rebuild
from dw_core.runtime.outbox import alerts_grouped
from dw_core.runtime.receipts import issue_receipt
from dw_core.serve import slack as slack_route
from dw_core.serve.app import build_app
from dw_core.serve.projects import Projects
from dw_core.workflows.deciding.amend import amend_plan
from tests.support.receivers import HttpReceiver
from tests.support.rewinding import RewindingShop
from tests.support.shop import DUPLICATES, LOST_REGIONS, Shop
from tests.support.slack import Slack, buttons, signed, text_of

LEAD, HEAD, OPS = "U01LEAD", "U02HEAD", "U03OPS"
FOUR = ["approve", "reject", "accept", "release"]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """The shop, the stand-in, and the request by which that heard of INC-1."""
    members = {"sales_lead": LEAD, "head_of_data": HEAD, "sales_ops": OPS}
    with Slack() as stand_in, RewindingShop(tmp_path_factory.mktemp("slack")) as shop:
        shop.configure(
            domain={"allow_self_asserted": False, "rebuild": {"dagster_job": "repair"}},
            people={name: {"email": f"{name}@example.com", "slack": its} for name, its in members.items()},
            alerts={"routes": {"channel": stand_in.route}},
            serve={"url": "https://data.example.com/dw", "secret": "s" * 32, "slack": stand_in.app},
        )
        shop.keep("healthy")
        shop.break_orders()
        shop.keep("broken")
        yield shop, stand_in, stand_in.requests[-1]


@pytest.fixture
def shop(prepared):
    return prepared[0].rewind("healthy")


@pytest.fixture
def slack(prepared, monkeypatch):
    monkeypatch.setattr(slack_route, "ANSWER_WITHIN_SECONDS", 60)
    stand_in = prepared[1]
    stand_in.requests, stand_in.answers = [], []
    return stand_in


@pytest.fixture
def message(prepared, shop, slack):
    """INC-1 is open, and this is its message."""
    shop.rewind("broken")
    slack.requests.append(prepared[2])
    return slack.posted[-1]


def app_of(shop):
    return build_app(
        Projects(shop.folder / "dw.yml", lambda path: Project.load(path, clock=lambda: shop.now))
    )


def post(shop, request, app=None):
    """Each request meets a server that has just started."""
    with TestClient(app or app_of(shop)) as client:
        return client.post("/dw/slack", **request).status_code


def click(shop, slack, message, *what, **more):
    """Returns what Slack is then sent for the clicker or the message."""
    before = len(slack.responses)
    assert post(shop, signed(slack.payload(message, *what, **more))) == 200
    return slack.responses[before:]


def refusal_in(responses):
    assert (responses[0]["response_type"], responses[0]["replace_original"]) == ("ephemeral", False)
    return responses[0]["text"]


def opened(shop, slack):
    shop.break_orders()
    return slack.posted[-1]


def test_an_approval_is_recorded_shown_in_the_message_and_named_on_the_receipt(shop, slack, message):
    assert buttons(message) == {"INC-1": FOUR}
    assert f"Plan {shop.incident('INC-1').plan.digest}: Rebuild main.orders." in text_of(message)
    (updated,) = click(shop, slack, message, "approve", LEAD, reason="Go <!channel>")
    assert (updated["replace_original"], buttons(updated)) == (True, {})
    assert "Approved by: sales_lead (slack): Go &lt;!channel&gt;" in text_of(updated)
    assert "unique order_id" in text_of(updated)
    assert "Waiting" not in text_of(updated)
    assert slack.posted[-1]["text"] == "INC-1 approved: main.orders"
    assert shop.incident("INC-1").decisions[0].person == Person("sales_lead", Identity.SLACK)
    assert "signed in to Slack" in issue_receipt(shop.project, "INC-1").texts["html"]


def test_only_a_route_that_asks_for_buttons_has_them_and_l1_has_no_plan_to_approve(shop, slack):
    with HttpReceiver() as plain:
        routes = {"channel": slack.route, "plain": {"slack_webhook": plain.url}}
        shop.configure(domain={"autonomy": "L1"}, alerts={"routes": routes})
        assert buttons(opened(shop, slack)) == {"INC-1": ["accept", "release"]}
    assert buttons(plain.requests[0].json) == {}


def test_the_first_of_two_approvals_shows_and_leaves_the_buttons(shop, slack):
    shop.configure(domain={"approvers": ["sales_lead", "head_of_data"], "required_approvals": 2})
    (first,) = click(shop, slack, opened(shop, slack), "approve", LEAD)
    assert "Approved by: sales_lead" in text_of(first)
    assert "1 more" in text_of(first)
    assert "already" in refusal_in(click(shop, slack, first, "approve", LEAD))
    assert shop.incident("INC-1").state == "open"
    (second,) = click(shop, slack, first, "approve", HEAD)
    assert (shop.incident("INC-1").state, buttons(second)) == ("approved", {})


def test_an_acceptance_is_called_a_vote_until_it_has_its_quorum(shop, slack):
    shop.configure(domain={"approvers": ["sales_lead", "head_of_data"], "required_approvals": 2})
    (first,) = click(shop, slack, opened(shop, slack), "accept", LEAD, reason="A new region.")
    assert ("Vote to accept: sales_lead" in text_of(first), "Accepted" in text_of(first)) == (True, False)
    (second,) = click(shop, slack, first, "accept", HEAD, reason="A new region.")
    assert (text_of(second).count("Accepted by"), "Vote to" in text_of(second)) == (2, False)


def test_a_refusal_is_told_to_the_clicker_alone_and_a_release_takes_the_typed_reason(shop, slack, message):
    for decision, user, why in [
        ("approve", OPS, "sales_ops is not an approver"),
        ("accept", "U09GUEST", "slack: U09GUEST"),
        ("release", LEAD, "Type one in the box"),
    ]:
        responses = click(shop, slack, message, decision, user, reason=" ")
        assert why in refusal_in(responses)
        assert len(responses) == 1
    assert not shop.incident("INC-1").decisions
    click(shop, slack, message, "release", LEAD, reason="The board meets at nine.")
    assert (shop.gate(), shop.incident("INC-1").decisions[0].reason) == ("clear", "The board meets at nine.")


def test_a_member_has_the_name_of_their_sign_in_and_never_that_of_someone_who_shares_a_mailbox(shop, slack):
    shop.config["people"]["sales_ops"]["email"] = "sales_lead@example.com"
    shop.configure(domain={"approvers": ["sales_lead", "head_of_data@example.com"]})
    message = opened(shop, slack)
    assert "not an approver" in refusal_in(click(shop, slack, message, "approve", OPS))
    click(shop, slack, message, "approve", HEAD)
    assert shop.incident("INC-1").decisions[0].person.name == "head_of_data@example.com"


def test_a_stale_plan_is_refused_and_the_message_gets_the_new_one(shop, slack, message):
    digest = amend_plan(shop.project, "INC-1", Person("sales_ops"), add=["main.stores"]).plan.digest
    responses = click(shop, slack, message, "approve", LEAD)
    assert "Nothing was recorded" in refusal_in(responses)
    assert not shop.incident("INC-1").decisions
    assert digest in text_of(responses[1])
    click(shop, slack, responses[1], "approve", LEAD)
    assert shop.incident("INC-1").decisions[0].plan == digest


def test_a_plan_that_widens_by_itself_brings_buttons_that_work(shop, slack, message):
    shop.check()
    assert [message["text"] for message in slack.posted] == ["INC-1 opened: main.orders"]
    shop.build(DUPLICATES, LOST_REGIONS)
    shop.check()
    assert [message["text"] for message in slack.posted[1:]] == ["INC-1 has a new plan: main.orders"]
    click(shop, slack, slack.posted[-1], "approve", LEAD)
    assert shop.incident("INC-1").state == "approved"


def test_a_button_from_before_a_failed_rebuild_starts_no_other(shop, slack, message):
    click(shop, slack, message, "approve", LEAD)
    digest = shop.incident("INC-1").plan.digest
    finish_rebuild(shop.project, *claim_rebuilds(shop.project, "dagster"), succeeded=False)
    assert "has moved on" in refusal_in(click(shop, slack, message, "approve", LEAD))
    assert (shop.incident("INC-1").state, shop.incident("INC-1").plan.digest) == ("open", digest)
    assert buttons(slack.posted[-1]) == {"INC-1": FOUR}


def test_a_replay_is_refused_after_a_restart_even_if_the_click_was_refused_at_first(shop, slack, message):
    request = signed(slack.payload(message, "approve", HEAD))
    assert post(shop, request) == 200
    shop.configure(domain={"approvers": ["head_of_data"]})
    assert post(shop, request) == 409
    assert (shop.incident("INC-1").decisions, len(slack.responses)) == ((), 1)


def test_what_is_not_a_signed_click_from_our_workspace_decides_and_calls_nothing(shop, slack, message):
    good = slack.payload(message, "accept", LEAD)

    def with_header(name, value):
        return {**signed(good), "headers": {**signed(good)["headers"], name: value}}

    with HttpReceiver() as elsewhere, TestClient(app_of(shop)) as client:
        host, other = (f"127.0.0.1:{each.server.server_port}" for each in (slack, elsewhere))
        for request, status in [
            (signed(good, secret="another secret"), 401),
            (signed(good, age=400), 401),
            ({"content": signed(good)["content"]}, 401),
            ({**signed(good), "content": signed(good)["content"].replace("accept", "reject")}, 401),
            ({**signed(good), "content": b"\xff"}, 401),
            (with_header("X-Slack-Request-Timestamp", "soon"), 401),
            (with_header("X-Slack-Request-Timestamp", "9" * 400), 401),
            (with_header("X-Slack-Signature", b"v0=\xe9"), 401),
            (signed({**good, "team": {"id": "T09OTHER"}}), 403),
            (signed({**good, "user": {"id": LEAD, "team_id": "T09OTHER"}}), 403),
            (signed({**good, "team": None, "user": {"id": LEAD, "team_id": "T09OTHER"}}), 403),
            (signed({**good, "team": None, "user": {"id": LEAD}}), 400),
            (signed({**good, "response_url": elsewhere.url}), 400),
            (signed({**good, "response_url": f"http://{host}@{other}/"}), 400),
            (signed({"type": "shortcut"}), 400),
        ]:
            assert client.post("/dw/slack", **request).status_code == status, request
    assert (shop.incident("INC-1").decisions, slack.responses, elsewhere.requests) == ((), [], [])


def test_a_redirect_of_the_response_is_not_followed_and_the_decision_stands(shop, slack, message, caplog):
    with HttpReceiver() as elsewhere:
        connections = []
        elsewhere.server.verify_request = lambda *request: connections.append(request)
        slack.answers = [(302, "", {"Location": elsewhere.url})]
        click(shop, slack, message, "approve", LEAD)
    assert (connections, shop.incident("INC-1").state) == ([], "approved")
    assert "secret-path" not in caplog.text


def test_the_same_incident_of_another_store_is_not_decided(shop, slack, message, tmp_path):
    (tmp_path / "other").mkdir()
    with Shop(tmp_path / "other") as other:
        other.configure(**shop.config)
        message = opened(other, slack)
        assert other.incident("INC-1").plan.digest == shop.incident("INC-1").plan.digest
    responses = click(shop, slack, message, "approve", LEAD)
    assert ("another store" in refusal_in(responses), len(responses)) == (True, 1)
    assert not shop.incident("INC-1").decisions


def test_a_batch_gives_each_incident_its_buttons_and_a_click_keeps_the_others(shop, slack):
    names = [f"main.orders_{number}" for number in range(7)]
    shop.sql(*(f"create table {name} as select 1 as id where false" for name in names))
    shop.configure(tables={name: {"domain": "sales"} for name in names})
    with alerts_grouped(shop.project):
        for name in names:
            shop.check(name)
    assert [each for message in slack.posted for each in buttons(message)] == [
        f"INC-{n}" for n in range(1, 8)
    ]
    assert max(len(json.dumps(message["blocks"])) for message in slack.posted) < 12_000

    message = slack.posted[0]
    click(shop, slack, message, "approve", LEAD, incident="INC-2")
    (updated,) = click(shop, slack, message, "accept", LEAD)  # From a copy that predates the other click.
    assert (
        buttons(updated) == {each: FOUR for each in buttons(message) if each not in ("INC-1", "INC-2")} != {}
    )


def test_a_click_is_acknowledged_only_once_stored_and_a_late_one_still_shows(
    shop, slack, message, monkeypatch
):
    monkeypatch.setattr(slack_route, "ANSWER_WITHIN_SECONDS", 0)
    answered = threading.Event()
    app, opening = app_of(shop), Projects.open

    @contextmanager
    def slowly(projects):
        assert answered.wait(60)
        with opening(projects) as project:
            yield project

    monkeypatch.setattr(Projects, "open", slowly)
    assert post(shop, signed(slack.payload(message, "approve", LEAD)), on_answer(app, answered.set)) == 503
    assert "Approved by" in text_of(slack.responses[0])


def test_slack_is_answered_after_the_commit_and_before_any_call_to_it(shop, slack, message, monkeypatch):
    seen = []
    app = on_answer(app_of(shop), lambda: seen.append(shop.incident("INC-1").state))
    answered, record = threading.Event(), slack.server.verify_request
    monkeypatch.setattr(slack.server, "verify_request", lambda *call: answered.wait(60) and record(*call))
    assert post(shop, signed(slack.payload(message, "approve", LEAD)), on_answer(app, answered.set)) == 200
    assert (seen, len(slack.responses)) == (["approved"], 1)


def on_answer(app, callback):
    async def watched(scope, receive, send):
        async def watching(event):
            if event["type"] == "http.response.start":
                callback()
            await send(event)

        await app(scope, receive, watching)

    return watched


def test_an_edit_to_the_settings_counts_at_once_and_without_them_nothing_is_taken(shop, slack, message):
    app, payload = app_of(shop), slack.payload(message, "approve", LEAD)
    for settings, status in [
        (None, 404),
        (slack.app | {"signing_secret": "${NOT_SET}"}, 503),
        (slack.app | {"signing_secret": "a new secret"}, 401),
    ]:
        shop.configure(serve=shop.config["serve"] | {"slack": settings})
        assert post(shop, signed(payload), app) == status
    assert not shop.incident("INC-1").decisions
    assert post(shop, signed(payload, "a new secret"), app) == 200


def test_in_enterprise_grid_a_click_has_no_team_and_its_user_may_be_of_another_workspace(
    shop, slack, message
):
    shop.configure(serve=shop.config["serve"] | {"slack": slack.app | {"workspace": ["T01SHOP", "T02HEAD"]}})
    grid = {"team": None, "enterprise": {"id": "E01SHOP"}, "user": {"id": LEAD, "team_id": "T02HEAD"}}
    assert post(shop, signed(slack.payload(message, "approve", LEAD) | grid)) == 200
    assert shop.incident("INC-1").state == "approved"
