import os
import runpy
import signal
from pathlib import Path
from unittest import mock

import pytest

from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import Postgres
from tests.support.startup import warm_dbt

# Nothing calls home, here or in any process that a test starts.
os.environ.update(
    DO_NOT_TRACK="1",
    DBT_SEND_ANONYMOUS_USAGE_STATS="false",
    DAGSTER_DISABLE_TELEMETRY="1",
    SCARF_ANALYTICS="false",
    SNOWFLAKE_DISABLE_PLATFORM_DETECTION="true",
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
)
os.environ.pop("DW_CONFIG", None)
os.environ.pop("DW_ENVIRONMENT", None)
if "jemalloc" in os.environ.get("LD_PRELOAD", ""):
    del os.environ["LD_PRELOAD"]  # The Makefile chose it for this process. Chromium has its own.

# A shell starts a background job with SIGINT ignored. Dagster copies that to SIGTERM, and each server that a
# test starts afterwards would inherit it and never stop.
signal.signal(signal.SIGINT, signal.default_int_handler)

STARTUP = Path(__file__).parent / "support" / "startup"
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(STARTUP)]))
runpy.run_path(str(STARTUP / "sitecustomize.py"))


@pytest.fixture(scope="session", autouse=True)
def _dbt_starts_warm():
    with warm_dbt.serving() as variables, mock.patch.dict(os.environ, variables):
        yield


@pytest.fixture(scope="session")
def postgres():
    """A real server. `postgres.database()` returns the URL of a new, empty database."""
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def pgbouncer(postgres):
    """A real pooler in transaction mode. `pgbouncer.database()` is `postgres.database()` through it."""
    with PgBouncer(postgres) as pooler:
        yield pooler


@pytest.fixture(scope="session")
def provider(tmp_path_factory):
    """A real OpenID provider, with the accounts of `tests.support.provider.ACCOUNTS`."""
    from tests.support.provider import Provider

    with Provider(tmp_path_factory.mktemp("provider")) as running:
        yield running


@pytest.fixture
def shop(tmp_path):
    """A small DuckDB warehouse with a dw.yml and a clock that the test moves."""
    from tests.support.shop import Shop

    with Shop(tmp_path) as made:
        yield made


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def store_url(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    return request.getfixturevalue("postgres").database()


@pytest.fixture(scope="session")
def dbt_runs(tmp_path_factory):
    """What real dbt wrote for one project, with two targets and a few renames."""
    from tests.support.targets import run_all

    return run_all(tmp_path_factory.mktemp("targets"))


@pytest.fixture
def checkout(tmp_path, dbt_runs):
    """That project's dw.yml, manifest and DuckDB warehouse."""
    from tests.support.targets import Checkout

    return Checkout(tmp_path, dbt_runs)
