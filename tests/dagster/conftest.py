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
