"""One real Prefect server for all the tests. They run in the environment .venvs/prefect."""

import os
import sys
import tempfile
from datetime import datetime, timedelta, timezone
from importlib.util import find_spec
from pathlib import Path

import pytest

from dw_core.extension.demo import Processes, free_port, isolated_environment

if find_spec("prefect") is None:
    collect_ignore_glob = ["*"]
else:
    import certifi

    # Importing Prefect reads its settings, and whatever profile is in its home.
    _home = tempfile.TemporaryDirectory(prefix="prefect-home-")
    _port = free_port()
    for _name in [name for name in os.environ if name.startswith("PREFECT")]:
        del os.environ[_name]
    # Every client would load all of certifi's authorities, for a server that has no TLS.
    _authority = Path(_home.name, "authority.pem")
    _authority.write_text("".join(certifi.contents().partition("-----END CERTIFICATE-----")[:2]))
    os.environ.update(
        PREFECT_API_SSL_CERT_FILE=str(_authority),
        PREFECT_LOGGING_TO_API_ENABLED="false",  # Only the story reads logs.
        PREFECT_API_BLOCKS_REGISTER_ON_START="false",
        PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION="false",
        # A busy machine must not look like a lost server.
        PREFECT_API_REQUEST_TIMEOUT="600",
        PREFECT_SERVER_DATABASE_TIMEOUT="600",
        PREFECT_SERVER_DATABASE_CONNECTION_TIMEOUT="600",
        PREFECT_HOME=_home.name,
        PREFECT_API_URL=f"http://127.0.0.1:{_port}/api",
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
        PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
        PREFECT_RUNNER_POLL_FREQUENCY="2",
        NO_PROXY="127.0.0.1",
        no_proxy="127.0.0.1",
    )


@pytest.fixture(scope="session", autouse=True)
def server():
    from prefect import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    processes = Processes("Prefect", Path(_home.name), isolated_environment(Path(sys.executable)))
    options = ["--host", "127.0.0.1", "--port", str(_port), "--no-ui", "--no-services"]
    processes.start("server", [sys.executable, "-m", "prefect", "server", "start", *options])
    try:
        with get_client(sync_client=True) as client:
            processes.wait_for(lambda: client.api_healthcheck() is None, "the server", 600)
            yield client
        APILogWorker.drain_all()
        EventsWorker.drain_all()
    finally:
        processes.stop()


@pytest.fixture
def shop(shop, monkeypatch):
    """The shop, on the real clock as flows are, and as the working folder."""
    shop.now = datetime.now(timezone.utc) - timedelta(days=1, minutes=1)
    shop.configure(table={"key": ["order_id"]})
    monkeypatch.chdir(shop.folder)
    return shop
