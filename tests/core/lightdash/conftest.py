import pytest

from tests.support.manifests import model, write_manifest

ORDERS = """
create or replace table orders as select
    range as order_id,
    case when range % 10 > 0 then ['open', 'paid', 'part_paid'][range % 3 + 1] end as status,
    ['north', 'south'][range % 2 + 1] as region,
    range % 100 as amount,
    range % 4 = 0 as is_gift,
    5000 + range as pay,
    7000 + range as salary,
    'user' || range || '@example.com' as email,
    {'size': range % 2} as parcel
from range(1000)
"""


@pytest.fixture
def describe(shop):
    """Writes a manifest in which main.orders has this `meta` and these columns, and further models."""
    shop.sql(ORDERS)

    def write(meta=None, columns=None, *others, **entry):
        orders = model("orders", config={"meta": meta or {}}, columns=columns or {}, **entry)
        write_manifest(shop.folder / "target/manifest.json", orders, *others)
        shop.configure(dbt={"manifest": "target/manifest.json"}, values="off")

    return write
