import os
import socket
import tempfile

import pytest

# Importing Airflow writes to its home, and reads whatever configuration is there.
_home = tempfile.TemporaryDirectory(prefix="airflow-home-")
for _name in [name for name in os.environ if name.startswith("AIRFLOW")]:
    del os.environ[_name]
os.environ |= {"AIRFLOW_HOME": _home.name, "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One running Airflow for all the tests. Each keeps to a scenario of its own."""
    from tests.support.airflow_stack import Stack

    with Stack(tmp_path_factory.mktemp("stack")) as running:
        yield running


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(os.path.dirname(__file__)) and "stack" in item.fixturenames:  # noqa: PTH120
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.xdist_group("airflow"))


@pytest.fixture
def data(tmp_path):
    """The scenario "orders", with no Airflow running."""
    from tests.support.airflow_warehouse import Scenarios

    return Scenarios(tmp_path, ["orders"])


@pytest.fixture
def closed_port():
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]
