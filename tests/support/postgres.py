"""A throwaway Postgres server on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from dw_core.demo.processes import free_port
from tests.support.programs import require


class Postgres:
    def __init__(self, *, durable=False):
        debian = os.pathsep.join(sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True))
        self.bin = Path(require("initdb", package="postgresql", path=debian)).resolve().parent
        self.port = free_port()
        self.durable = durable
        # Postgres refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="dw-postgres-"))

    def __enter__(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -N 200 {'' if self.durable else '-F'}"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "-t", "120", "start")

    def kill(self):
        """No shutdown checkpoint: the next start goes through crash recovery."""
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def database(self, name=None):
        name = name or f"db_{uuid.uuid4().hex[:12]}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", name)
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self.bin / program, *arguments], cwd=self.folder, user=self.user, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
