from datetime import datetime, timezone

import pytest


@pytest.fixture
def shop(shop):
    """Dagster stamps its runs with the real time, so the shop starts from it too."""
    shop.now = datetime.now(timezone.utc)
    shop.configure(consumers={})
    return shop


@pytest.fixture
def site(shop):
    from tests.support.dagster_site import ShopSite

    return ShopSite(shop)


@pytest.fixture
def mart(tmp_path):
    from tests.support.mart import Mart
    from tests.support.warehouses import DuckDbSite

    with Mart(DuckDbSite(tmp_path)) as made:
        made.now = datetime.now(timezone.utc)
        made.configure(
            consumers={},
            domains={"sales": {"approvers": ["sales_lead"], "rebuild": {"dagster_job": "build"}}},
        )
        yield made
