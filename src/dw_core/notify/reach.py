"""Whether a route answers, found out without sending a message."""

from __future__ import annotations

import socket
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from dw_core.config.alerts import Route, Smtp
from dw_core.notify.deliver import undelivered
from dw_core.notify.message import Undelivered

TIMEOUT_SECONDS = 10


def reach(route: Route, smtp: Smtp | None) -> str:
    """What was shown to work. Raises Undelivered."""
    with undelivered():
        if route.email and smtp:
            from dw_core.notify import mail

            mail.connect(smtp).quit()
            return "the mail server took the sign-in" if smtp.username else "the mail server answers"
        if route.slack_token:
            from slack_sdk import WebClient
            from slack_sdk.errors import SlackApiError

            try:
                WebClient(route.slack_token, route.slack_api, TIMEOUT_SECONDS, retry_handlers=[]).auth_test()
            except SlackApiError:
                raise Undelivered("Slack refused the token") from None
            return "Slack took the token"
        url = urlsplit(route.webhook or route.slack_webhook)
        proxy = None if proxy_bypass(str(url.hostname)) else getproxies().get(str(url.scheme))
        first = urlsplit(proxy) if proxy else url
        socket.create_connection(
            (str(first.hostname), first.port or (443 if first.scheme == "https" else 80)), TIMEOUT_SECONDS
        ).close()
        return f"its {'proxy' if proxy else 'host'} answers; only --send can try the address itself"
