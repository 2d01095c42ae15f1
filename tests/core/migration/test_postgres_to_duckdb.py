"""A whole migration, from a real Postgres to DuckDB."""

import json

import pytest

from tests.support.move import SECRET, Move
from tests.support.receivers import HttpReceiver
from tests.support.warehouses import PostgresSite


@pytest.mark.slow
def test_two_waves_close_in_order_and_a_planted_difference_stops_its_wave(tmp_path, postgres):
    move = Move(PostgresSite(tmp_path, postgres.database()))
    with HttpReceiver() as sales, HttpReceiver() as board:
        routes = {
            "sales": {"webhook": sales.url, "domains": ["sales"]},
            "board": {"webhook": board.url, "owners": ["finance_ops"]},
        }
        move.configure(alerts={"routes": routes})
        first, second = move.json("plan")["waves"]
        assert [table["table"] for table in first["tables"]] == ["shop.orders", "shop.stores"]
        assert [(each["id"], each["last_wave"]) for each in first["consumers"]] == [
            ("board", 2),
            ("store_map", 1),
        ]
        assert (second["tables"][0]["destination"], second["owners"]) == (
            "next:moved.revenue",
            ["finance_ops"],
        )
        assert move.migrate("check").status == 2

        move.copy()
        move.spoil()
        checked = move.migrate("check")
        assert checked.status == 1
        assert "shop.orders -> next:moved.orders: 1 row changed in note" in checked.out
        assert "Parity is not proved for shop.orders" in move.approve("any").err
        assert move.migrate("check", "--wave", 2).status == 0
        assert "Close wave 1 first" in move.approve("any", wave=2).err
        assert move.states() == ["different", "waiting"]

        move.copy("orders")
        assert move.approve(move.json("check", "--table", "orders")["digest"]).status == 0
        assert move.approve(move.json()["waves"][1]["digest"], wave=2).status == 0
        assert move.json()["done"]

    def kinds(receiver):
        return [each["kind"] for request in receiver.requests for each in request.json["alerts"]]

    assert kinds(sales) == ["wave_failed"] * 2 + ["wave_ready", "wave_closed"] * 2
    assert kinds(board) == ["wave_closed"] * 2
    receipt = json.loads(move.migrate("receipt", "--wave", 1, "--format", "json").out)
    assert receipt["approvals"] == [{"domain": "sales", "name": "sales_lead", "identity": "self_asserted"}]
    assert [table["comparison"]["source_rows"] for table in receipt["tables"]] == [200, 5]
    assert move.dw("audit", "--verify").status == 0
    assert SECRET.encode() not in move.site.stored()
    assert b"note 77" not in move.site.stored()
