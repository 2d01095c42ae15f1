"""Real HTTP and SMTP servers on loopback that keep what they are sent."""

import contextlib
import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer
from types import SimpleNamespace

from dw_core.demo.processes import free_port


class HttpReceiver:
    """Answers with each of `answers` (status, body, headers) in turn, then with success."""

    def __init__(self):
        self.requests = []
        self.answers = []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                receiver.requests.append(SimpleNamespace(path=self.path, headers=self.headers, json=body))
                status, text, headers = (
                    receiver.answers.pop(0) if receiver.answers else (200, '{"ok": true}', {})
                )
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(text)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/secret-path/"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


class MailReceiver:
    def __init__(self, **options):
        from aiosmtpd.controller import Controller

        self.mails = []
        self.controller = Controller(
            self, "127.0.0.1", free_port(), server_hostname="localhost", ready_timeout=60, **options
        )
        self.settings = {
            "host": "127.0.0.1",
            "port": self.controller.port,
            "security": "none",
            "sender": "dw@example.com",
        }

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *_):
        self.controller.stop()


class Dawdler(ThreadingTCPServer):
    """Takes each connection, and then says nothing, or sends `start` and one more byte at every `pause`."""

    daemon_threads = True

    def __init__(self, start=None, pause=0.2):
        self.ended = threading.Event()
        self.connections = 0
        server = self

        class Handler(BaseRequestHandler):
            def handle(self):
                server.connections += 1
                with contextlib.suppress(OSError):
                    self.request.sendall(start or b"")
                    while not server.ended.wait(pause):
                        self.request.sendall(b"a" if start else b"")

        super().__init__(("127.0.0.1", 0), Handler)
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()
