"""Redeeming a personal code."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy.engine import Connection

from dw_core.approvals.codes import CodeScope, is_valid
from dw_core.approvals.identity import Identity, Person
from dw_core.errors import Refused
from dw_core.store.named_values import PERSONAL_CODE


def redeem_code(connection: Connection, code: str, scope: CodeScope, now: datetime) -> Person:
    """Use up a code, and return the person with their name now proved.

    Call it in the decision's own transaction, so that a decision which is refused uses up nothing.
    """
    name = scope.person.name
    stored = PERSONAL_CODE.get(connection, scope.key)
    if stored is None or not is_valid(code, stored, scope, now):
        raise Refused(
            "That code is wrong, used, expired, or for an earlier plan or request. "
            f"Get a new one with `dw code {scope.record} --as {name}`."
        )
    PERSONAL_CODE.delete(connection, scope.key)
    return Person(name, Identity.PERSONAL_CODE)
