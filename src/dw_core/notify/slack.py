"""Slack, by incoming webhook or bot token."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.webhook import WebhookClient

from dw_core.config.alerts import Route
from dw_core.notify.message import Message, Undelivered, title_of

TIMEOUT_SECONDS = 10
# Slack allows 50 blocks of 3,000 characters, but refuses messages of about 13,000 in all.
LONGEST_FIELD = 1200
LONGEST_MESSAGE = 9000
MOST_BLOCKS = 45
_BAD_BLOCKS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long")


def send(route: Route, messages: Sequence[Message]) -> None:
    if not _post(route, {"text": _text(title_of(messages), 300), "blocks": _blocks(messages)}):
        plain = _text("\n\n".join(message.text for message in messages), 3000)
        if not _post(route, {"text": plain}):
            raise Undelivered("Slack refused the message, also as plain text")


def _blocks(messages: Sequence[Message]) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = []
    room = LONGEST_MESSAGE
    for index, message in enumerate(messages):
        parts = _parts(message, brief=len(messages) > 3)
        room -= sum(len(part["text"]) for part in parts)
        if index and (room < 0 or len(blocks) + len(parts) > MOST_BLOCKS):
            rest = f"{len(messages) - index} more left out. `dw incidents` lists them."
            return [*blocks, {"type": "section", "text": {"type": "mrkdwn", "text": rest}}]
        blocks += [{"type": "section", "text": part} for part in parts]
    return blocks


def _parts(message: Message, *, brief: bool) -> list[dict[str, Any]]:
    """Whatever came from the warehouse or a person goes in plain_text, where Slack formats nothing."""
    fields = message.fields[:1] if brief else message.fields
    lines = [f"{label}: {_text(value, 200 if brief else LONGEST_FIELD)}" for label, value in fields]
    title = _text(message.title, 300)
    texts = ["\n".join([title, *lines])] if brief else [title, *lines]
    parts: list[dict[str, Any]] = [{"type": "plain_text", "text": text, "emoji": False} for text in texts]
    if message.link:
        link = escape(message.link, quote=False).replace("|", "%7C")
        parts.append({"type": "mrkdwn", "text": f"<{link}|Open {message.incident}>", "verbatim": True})
    return parts


def _text(text: str, limit: int) -> str:
    """Escaped, so that `<!channel>` stays text, and cut to `limit` as counted after escaping."""
    if len(escaped := escape(text, quote=False)) <= limit:
        return escaped
    kept = text[: limit - 40]
    while len(escape(kept, quote=False)) > limit - 40:
        kept = kept[: len(kept) * 9 // 10]
    return f"{escape(kept, quote=False)}… ({len(text) - len(kept):,} characters left out)"


def _post(route: Route, payload: dict[str, Any]) -> bool:
    """False if Slack could not take the payload's form. The outbox retries, so the SDK does not."""
    if route.slack_webhook:
        reply = WebhookClient(route.slack_webhook, TIMEOUT_SECONDS, retry_handlers=[]).send_dict(payload)
        status, error, headers = reply.status_code, reply.body[:80], reply.headers
        if status == 200:
            return True
    else:
        client = WebClient(route.slack_token, route.slack_api, TIMEOUT_SECONDS, retry_handlers=[])
        try:
            client.chat_postMessage(
                channel=str(route.slack_channel), unfurl_links=False, mrkdwn=False, **payload
            )
        except SlackApiError as refusal:
            answer = refusal.response
            status, error, headers = answer.status_code, str(answer.get("error"))[:80], answer.headers
        else:
            return True
    if status in (400, 413) or error in _BAD_BLOCKS:
        return False
    wait = next((str(value) for name, value in headers.items() if name.lower() == "retry-after"), None)
    raise Undelivered(f"Slack answered {status} {error if error.isidentifier() else ''}".strip(), wait)
