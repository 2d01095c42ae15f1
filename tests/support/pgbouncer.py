"""A real PgBouncer in transaction mode, on loopback, in front of the tests' Postgres."""

import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from dw_core.demo.processes import free_port
from tests.support.programs import require


class PgBouncer:
    """`route(url)` gives the URL of the same database through the pooler. `settings` go into its ini file.

    Clients take turns on `default_pool_size` server connections, so they meet each other's session state.
    """

    def __init__(self, postgres, *, users=("postgres",), **settings):
        self.program = require("pgbouncer", package="pgbouncer", path="/usr/sbin")
        self.postgres = postgres
        self.users = users
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="dw-pgbouncer-"))
        self.settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "trust",
            "auth_file": "users.txt",
            "pool_mode": "transaction",
            "default_pool_size": 2,
            "server_round_robin": 1,
            **settings,
        }
        if self._version() >= (1, 21):  # From then on it can hide prepared statements, and later does.
            self.settings.setdefault("max_prepared_statements", 0)

    def __enter__(self):
        lines = ["[databases]", f"* = host=127.0.0.1 port={self.postgres.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in self.settings.items()]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        (self.folder / "users.txt").write_text("".join(f'"{user}" ""\n' for user in self.users))
        if self.postgres.user:  # It refuses to run as root, like Postgres.
            shutil.chown(self.folder, self.postgres.user)
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [self.program, "pgbouncer.ini"], cwd=self.folder, user=self.postgres.user, stderr=log
            )
        self._wait_until_listening()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def route(self, url):
        return url.replace(f":{self.postgres.port}/", f":{self.port}/")

    def database(self, name=None):
        """The URL, through the pooler, of a new and empty database."""
        return self.route(self.postgres.database(name))

    def _version(self):
        said = subprocess.run([self.program, "--version"], capture_output=True, text=True, check=True)
        return tuple(map(int, said.stdout.split()[1].split(".")[:2]))

    def _wait_until_listening(self):
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.02)
        log = (self.folder / "log").read_text()
        self.__exit__()
        raise AssertionError(f"PgBouncer did not start:\n{log}")
