"""Trade an OAuth client's refresh token for an access token, which the connector does not do itself."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request

from dw_core.deadline import within
from dw_core.errors import Unreachable
from dw_core.redirects import open_without_redirects


def access_token(arguments: Mapping[str, Any], client_id: str, client_secret: str) -> str:
    """A token for the account that the connector's `arguments` name. Their `token` is the refresh token."""
    host = arguments.get("host") or f"{arguments['account']}.snowflakecomputing.com"
    if "port" in arguments:
        host += f":{arguments['port']}"
    client = base64.b64encode(f"{client_id}:{client_secret}".encode()).decode()
    request = Request(
        f"{arguments.get('protocol', 'https')}://{host}/oauth/token-request",
        urlencode({"grant_type": "refresh_token", "refresh_token": arguments.get("token", "")}).encode(),
        {"Authorization": f"Basic {client}"},
    )
    seconds = arguments["login_timeout"]

    def ask() -> str:
        with open_without_redirects(request, seconds) as answer:
            return str(json.load(answer)["access_token"])

    try:
        return within(seconds, ask)
    except (OSError, HTTPException, ValueError, KeyError, TypeError) as error:
        cause = error.code if isinstance(error, HTTPError) else type(error).__name__
        raise Unreachable(
            f"Snowflake gave no access token ({cause}). "
            "Check `oauth_client_id` and `oauth_client_secret`, and that `token` has not expired."
        ) from None
