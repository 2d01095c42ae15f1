"""A fork server for dbt, which otherwise spends most of a small run loading itself and its macros.

A Python that was started to run dbt hands its arguments, folder, environment and streams to the server,
and ends with the run's status. Each run is still real dbt in a process of its own.
"""

import contextlib
import gc
import importlib.util
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

STREAMS = [0, 1, 2]
PROFILES = """
warm:
  outputs:
    duckdb: {type: duckdb}
    postgres: {type: postgres, host: 127.0.0.1, port: 0, user: u, password: p, dbname: d, schema: s}
"""
PROJECT = {
    "dbt_project.yml": "{name: warm, profile: warm}",
    "profiles.yml": PROFILES,
    "seeds/codes.csv": "id\n1\n",
    "models/ids.sql": "select id from {{ ref('codes') }}, {{ source('raw', 'rows') }}",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: rows}]}]",
    "models/ids.yml": "models: [{name: ids, columns: [{name: id, data_tests: [unique]}]}]",
}


@contextlib.contextmanager
def serving():
    """Gives the environment variables that lead to a server. It loads dbt only once it is asked."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/dbt")
        listener.listen()
        command = [sys.executable, __file__, str(listener.fileno())]
        with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]):
            listener.close()  # Should the server fail, those who ask fail too, and do not wait.
            yield {"WARM_DBT_PREFIX": sys.prefix, "WARM_DBT_SOCKET": f"{folder}/dbt"}


def hand_over():
    """Have the server do what this process was started for. Never returns."""
    status = 1
    try:
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(os.environ["WARM_DBT_SOCKET"])
            socket.send_fds(server, [b"."], STREAMS)
            request = [sys.orig_argv[1:], str(Path.cwd()), dict(os.environ)]
            server.sendall(json.dumps(request).encode() + b"\n")
            status = server.recv(1)[0]
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)


def warm_up():
    """Parse a project, with the caches that dbt's own tests use. No database is opened."""
    from dbt.cli.main import dbtRunner
    from dbt_common.tests import enable_test_caching

    enable_test_caching()
    with tempfile.TemporaryDirectory() as folder:
        for name, text in PROJECT.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        # The static parser would start threads, for which a fork would then wait in vain.
        parse = ["--quiet", "parse", "--no-static-parser", "--project-dir", folder, "--profiles-dir", folder]
        for adapter in ("duckdb", "postgres"):
            if importlib.util.find_spec(f"dbt.adapters.{adapter}"):
                result = dbtRunner().invoke([*parse, "--target", adapter])
                assert result.success, result.exception


def _wait_for_client(listener):
    """The server ends when its input does, which is with the tests, however they end."""
    ready, _, _ = select.select([listener, sys.stdin], [], [])
    if sys.stdin in ready:
        sys.exit()


def _next_client(listener):
    """Returns in a new process for each client."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        _wait_for_client(listener)
        client, _ = listener.accept()
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return client
        client.close()


def _report_end(client, run):
    """Tell the client how the run ended. If the client is killed first, so is the run."""

    def kill_if_abandoned():
        with contextlib.suppress(OSError):
            client.recv(1)
            os.kill(run, signal.SIGKILL)

    threading.Thread(target=kill_if_abandoned, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(run, 0)[1])
    with contextlib.suppress(OSError):
        client.send(bytes([status % 256]))
    os._exit(0)


def _serve():
    import psutil

    listener = socket.socket(fileno=int(sys.argv[1]))
    _wait_for_client(listener)
    warm_up()
    assert psutil.Process().num_threads() == 1, "A process with threads cannot be forked safely."
    gc.freeze()
    client = _next_client(listener)
    _, streams, _, _ = socket.recv_fds(client, 1, len(STREAMS))
    arguments, folder, environment = json.loads(client.makefile().readline())
    for theirs, ours in zip(streams, STREAMS, strict=True):
        os.dup2(theirs, ours)
    if run := os.fork():
        _report_end(client, run)

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    if arguments[0] == "-c":
        sys.argv = ["-c", *arguments[2:]]
        exec(arguments[1], {"__name__": "__main__"})
    else:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    _serve()
