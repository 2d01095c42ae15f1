import pytest

from tests.support.move import Move
from tests.support.warehouses import DuckDbSite


@pytest.fixture
def move(tmp_path):
    return Move(DuckDbSite(tmp_path))
