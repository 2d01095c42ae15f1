"""Send messages by whichever means a route names."""

from __future__ import annotations

from collections.abc import Sequence

from dw_core.config.alerts import Route, Smtp
from dw_core.notify.message import Message, Undelivered


def deliver(route: Route, smtp: Smtp | None, messages: Sequence[Message]) -> None:
    """All of `messages` go as one. Raises Undelivered, and nothing else."""
    try:
        if route.email and smtp:
            from dw_core.notify import mail

            mail.send(smtp, route.email, messages)
        elif route.webhook:
            from dw_core.notify import webhook

            webhook.send(route, messages)
        else:
            from dw_core.notify import slack

            slack.send(route, messages)
    except Undelivered:
        raise
    except Exception as error:  # A library's own message may hold the route's secret address.
        cause = getattr(error, "reason", error)
        raise Undelivered(f"no answer ({type(cause).__name__})") from None
