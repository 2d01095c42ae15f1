import json
import ssl
import subprocess
from dataclasses import replace

import pytest
from aiosmtpd.smtp import AuthResult

from dw_core.config.alerts import Route, Smtp
from dw_core.demo.processes import free_port
from dw_core.notify.deliver import deliver
from dw_core.notify.message import Message, Undelivered
from tests.support.programs import require
from tests.support.receivers import HttpReceiver, MailReceiver
from tests.support.shop import START

MESSAGE = Message(1, "opened", START, "INC-1 opened: main.orders", (("Held", "sales_report"),), "INC-1")
HUGE = replace(
    MESSAGE, fields=(("What broke", "a<b&c <!channel> " * 600),) * 6, link="https://example.com/a?b&c"
)
MAIL = Route(email="ops@example.com")


@pytest.fixture
def http():
    with HttpReceiver() as receiver:
        yield receiver


def slack_routes(http):
    return {
        "webhook": Route(slack_webhook=http.url),
        "token": Route(slack_token="xoxb-test", slack_channel="#data", slack_api=http.url),
    }


@pytest.mark.parametrize("messages", [[HUGE], [HUGE] * 3, [HUGE] * 200, [MESSAGE] * 200])
def test_slack_messages_are_escaped_and_fit_its_limits(http, messages):
    deliver(Route(slack_webhook=http.url), None, messages)
    (request,) = http.requests
    texts = [block["text"]["text"] for block in request.json["blocks"]]
    assert len(texts) <= 50
    assert max(map(len, texts)) <= 3000
    assert sum(map(len, texts)) < 10_000
    assert "left out" in " ".join(texts)
    assert "<!channel>" not in json.dumps(request.json)
    assert messages[0] is MESSAGE or "a&lt;b&amp;c" in " ".join(texts)


@pytest.mark.parametrize(
    ("kind", "refusal"),
    [
        ("webhook", (400, "invalid_payload", {})),
        ("token", (200, '{"ok": false, "error": "invalid_blocks"}', {})),
    ],
)
def test_slack_falls_back_to_plain_text(http, kind, refusal):
    http.answers = [refusal]
    deliver(slack_routes(http)[kind], None, [MESSAGE])
    assert "blocks" not in http.requests[1].json
    assert http.requests[1].json["text"] == "INC-1 opened: main.orders\nHeld: sales_report"


@pytest.mark.parametrize("kind", ["webhook", "token", "generic"])
def test_a_rate_limit_is_passed_on_and_not_retried_at_once(http, kind):
    http.answers = [(429, '{"ok": false, "error": "ratelimited"}', {"Retry-After": "2"})]
    with pytest.raises(Undelivered, match="429") as raised:
        deliver({**slack_routes(http), "generic": Route(webhook=http.url)}[kind], None, [MESSAGE])
    assert (raised.value.retry_after, len(http.requests)) == (2, 1)


def test_a_webhook_gets_json_and_its_headers_in_smaller_parts_if_it_must(http):
    http.answers = [(413, "", {})]
    messages = [replace(MESSAGE, id=number) for number in range(4)]
    deliver(Route(webhook=http.url, headers={"Authorization": "Bearer t"}), None, messages)
    assert [[alert["id"] for alert in r.json["alerts"]] for r in http.requests[1:]] == [[0, 1], [2, 3]]
    assert http.requests[1].headers["Authorization"] == "Bearer t"


def test_a_redirect_is_not_taken_for_delivery(http):
    http.answers = [(302, "", {"Location": http.url})]
    with pytest.raises(Undelivered, match="302"):
        deliver(Route(webhook=http.url), None, [MESSAGE])


@pytest.mark.parametrize("kind", ["webhook", "slack_webhook"])
def test_a_failure_does_not_name_the_secret_address(kind):
    with pytest.raises(Undelivered, match="ConnectionRefusedError") as raised:
        deliver(Route(**{kind: f"http://127.0.0.1:{free_port()}/secret"}), None, [MESSAGE])
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "title", ["größe\r\nBcc: other@example.com", "=?utf-8?q?a=0D=0ABcc:_other@example.com?="]
)
def test_a_name_cannot_add_a_mail_header(title):
    with MailReceiver() as server:
        deliver(MAIL, Smtp(**server.settings), [replace(MESSAGE, title=title)])
    (mail,) = server.mails
    assert (mail["To"], mail["Bcc"]) == ("ops@example.com", None)
    assert "other@example.com" in mail["Subject"]


def test_a_mail_over_the_servers_limit_goes_shortened():
    with MailReceiver(data_size_limit=6000) as server:
        deliver(MAIL, Smtp(**server.settings), [replace(HUGE, receipt="<p>receipt</p>")])
    assert "characters left out" in server.mails[0].get_content()


@pytest.mark.slow
def test_mail_signs_in_over_starttls_and_only_to_a_server_that_it_trusts(tmp_path, monkeypatch):
    make = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([require("openssl", package="openssl"), *make.split()], cwd=tmp_path, check=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")

    def authenticator(server, session, envelope, mechanism, login):
        return AuthResult(success=login == (b"dw", b"word"), handled=False)

    with MailReceiver(tls_context=context, authenticator=authenticator, auth_required=True) as server:
        smtp = Smtp(**server.settings | {"security": "starttls", "username": "dw", "password": "word"})
        with pytest.raises(Undelivered, match="SSLCertVerificationError"):
            deliver(MAIL, smtp, [MESSAGE])
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        deliver(MAIL, smtp, [MESSAGE])
    assert len(server.mails) == 1
