import pytest

from tests.support.consumer_tools import Tools


@pytest.fixture
def tools():
    with Tools() as serving:
        yield serving
