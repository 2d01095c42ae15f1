"""A request for access that comes through MCP."""

import asyncio

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from dw_core import Identity, Person
from dw_core.errors import Refused
from dw_core.mcp.server import build_server
from dw_core.mcp.tools import Agent
from tests.support.office import LEAD, OWNER, TABLE

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("remote", [False, True])
def test_the_person_behind_an_agent_cannot_approve(office, remote):
    agent = Agent(Person("helper", Identity.SERVICE), Person(OWNER.name, Identity.SERVICE))
    server = build_server(office.load, (lambda: agent) if remote else None)
    asked = {"table": TABLE, "grantee": office.analyst, "duration": "2h", "reason": "A report."}
    if not remote:
        with pytest.raises(ToolError, match="Give `person`"):
            asyncio.run(server.call_tool("request_access", asked))
    asked["person"] = "someone_else" if remote else OWNER.name
    answer = asyncio.run(server.call_tool("request_access", asked)).structured_content
    assert (answer["state"], answer["approvers"]) == ("requested", [LEAD.name])
    with pytest.raises(Refused, match="cannot approve"):
        office.approve(office.grant())
