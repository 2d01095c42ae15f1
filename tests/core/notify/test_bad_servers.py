"""Servers that are silent, answer a byte at a time, or refuse some recipients."""

import contextlib
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import dw_core
from dw_core.notify import deliver
from tests.support.depot import NEW_HUB, Depot
from tests.support.github import REPOSITORY, TOKEN
from tests.support.receivers import Dawdler, HttpReceiver, MailReceiver
from tests.support.shop import DUPLICATES

pytestmark = pytest.mark.slow
HTTP, SMTP = b"HTTP/1.1 200 OK\r\nX-Slow: ", b"220 "
PATIENCE = 90
"""Only to end a test that would hang."""


def finishes(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(PATIENCE)
    return not thread.is_alive()


def test_no_route_that_dawdles_keeps_the_command_and_their_alerts_go_later(shop):
    shop.check()
    shop.build(DUPLICATES)
    with Dawdler(HTTP) as web, Dawdler(SMTP) as mail, HttpReceiver() as healthy:
        slow = {
            "webhook": {"webhook": web.url},
            "slack": {"slack_webhook": web.url},
            "bot": {"slack_token": "xoxb-test", "slack_channel": "#data", "slack_api": web.url},
            **{f"mail{number}": {"email": "ops@example.com"} for number in range(6)},
        }
        smtp = {"host": "127.0.0.1", "port": mail.port, "security": "none", "sender": "dw@example.com"}
        shop.configure(alerts={"smtp": smtp, "routes": {**slow, "well": {"webhook": healthy.url}}})
        command = [sys.executable, "-c", "from dw_core.cli import main; main()", "check", "main.orders"]
        done = subprocess.run(command, cwd=shop.folder, capture_output=True, text=True, timeout=PATIENCE)
        assert (done.returncode, len(healthy.requests)) == (1, 1)
        assert (web.connections, mail.connections) == (3, 4)

        shop.configure(alerts={"routes": {name: {"webhook": healthy.url} for name in slow}})
        shop.now = dw_core.get_incident(shop.project, "INC-1").opened_at
        shop.wait(minutes=5)
        dw_core.tick(shop.project)
    assert [request.json["alerts"][0]["kind"] for request in healthy.requests] == ["opened"] * 10


def test_routes_are_tried_side_by_side(shop):
    everyone = threading.Barrier(5, timeout=8)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            with contextlib.suppress(threading.BrokenBarrierError):
                everyone.wait()
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        route = {"webhook": f"http://127.0.0.1:{server.server_port}/"}
        shop.configure(alerts={"routes": {f"hook{number}": dict(route) for number in range(5)}})
        shop.break_orders()
        server.shutdown()
    assert not everyone.broken


def test_a_code_and_the_doctor_give_up_on_a_mail_server_that_dawdles(shop, monkeypatch):
    monkeypatch.setattr(deliver, "DEADLINE_SECONDS", 0.5, raising=False)
    incident = shop.break_orders()
    with Dawdler(SMTP) as mail:
        smtp = {"host": "127.0.0.1", "port": mail.port, "security": "none", "sender": "dw@example.com"}
        shop.configure(alerts={"smtp": smtp}, people={"sales_lead": {"email": "lead@example.com"}})
        assert "The code was not sent" in shop.dw("code", incident, "--as", "sales_lead").err
        assert "TimeoutError" in shop.dw("doctor").out


def test_a_check_gives_up_on_a_github_that_dawdles(tmp_path, monkeypatch):
    monkeypatch.setattr("dw_core.github.api.DEADLINE", 1, raising=False)
    with Dawdler(HTTP) as github:
        settings = {"repository": REPOSITORY, "token": TOKEN, "api": github.url}
        with Depot(tmp_path, github=settings) as depot:
            assert finishes(lambda: depot.break_with(NEW_HUB))
            assert "will be tried again. GitHub took over" in depot.dw("audit").out


class Choosy(MailReceiver):
    """Answers `refusal` for one mailbox."""

    refusal = None

    def __init__(self):
        super().__init__()
        self.delivered_to = []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusal and address == "full@example.com":
            return self.refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.delivered_to += envelope.rcpt_tos
        return "250 OK"


@pytest.mark.parametrize("refusal", ["452 Mailbox full", "550 No such user"])
def test_a_refused_recipient_is_named_and_tried_again_alone(shop, caplog, refusal):
    with Choosy() as server:
        server.refusal = refusal
        route = {"email": ["ops@example.com", "full@example.com"]}
        shop.configure(alerts={"smtp": server.settings, "routes": {"team": route}})
        shop.break_orders()
        for told in (caplog.text, shop.dw("status").out, shop.dw("audit").out):
            assert f"refused full@example.com ({refusal[:3]})" in told

        shop.wait(minutes=1)
        dw_core.tick(shop.project)
        server.refusal = None
        shop.wait(minutes=1)
        dw_core.tick(shop.project)
    assert server.delivered_to == ["ops@example.com", "full@example.com"]
    assert "Undelivered" not in shop.dw("status").out
