"""Each server as an entry of `warehouses`, beside a DuckDB file that has a table of the same name."""

import pytest

import dw_core
from tests.support.warehouses import DuckDbSite

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("engine", ["postgres", "snowflake"])
def test_one_that_is_first_met_without_its_password_keeps_its_own_holds(
    engine, request, tmp_path, monkeypatch
):
    first, second = DuckDbSite(tmp_path), request.getfixturevalue(f"on_{engine}")
    for site in (first, second):
        site.native("create table shop.orders as select 1 as id")
    scheme, _, rest = second.url.partition("://")
    user, place = rest.split("@", 1)
    (tmp_path / "dw.yml").write_text(
        f"warehouse: {first.url}\n"
        f"warehouses:\n  next: {scheme}://{user.partition(':')[0]}:${{NEXT_SECRET}}@{place}\n"
        "tables: {shop.orders: {key: id}, 'next:shop.orders': {key: id}}\n"
    )

    def statuses(project):
        return [dw_core.gate(project, name).status for name in ("shop.orders", "next:shop.orders")]

    with dw_core.Project.load(tmp_path) as project:
        dw_core.check(project, "shop.orders")
        with pytest.raises(dw_core.DwError, match="NEXT_SECRET"):
            dw_core.check(project, "next:shop.orders")
        assert statuses(project) == ["clear", "unknown"]

    monkeypatch.setenv("NEXT_SECRET", "hunter2")
    with dw_core.Project.load(tmp_path) as project:
        assert dw_core.check(project, "next:shop.orders").outcome == "learning"
        assert statuses(project) == ["clear", "clear"]
        assert bool(project.members["next"].store.scope().account) == (engine == "snowflake")
