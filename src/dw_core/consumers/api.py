"""Reading a tool's HTTP API. It only sends GETs. No error quotes an answer, which might repeat the token."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote, urlencode
from urllib.request import getproxies, proxy_bypass

import urllib3
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from pydantic.alias_generators import to_camel
from urllib3.util import Retry, parse_url

from dw_core.config.consumer_sources import Source
from dw_core.config.credentials import unset_variable
from dw_core.errors import ConfigError, DwError, Unreachable

PAGE_SIZE = 100
MOST_PAGES = 2000
LONGEST_WAIT_SECONDS = 300
_BUSY = (429, 502, 503, 504)


class Shape(BaseModel):
    """The part of an answer that we use."""

    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _null_as_missing(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None and not (field := cls.model_fields[str(info.field_name)]).is_required():
            return field.get_default()
        return value


S = TypeVar("S", bound=Shape)


class Unreadable(DwError):
    """One thing could not be read. Others may be."""

    status: int | None = None


class Page(NamedTuple):
    """Part of a list."""

    items: Sequence[Any]
    next: str | int | None
    """What to ask for next. None after the last page."""
    total: int | None = None


class _Patient(Retry):
    """Waits as long as `Retry-After` says, unless that would stall a scheduled task."""

    def sleep(self, response: Any = None) -> None:
        wait = self.get_retry_after(response) if response else None
        if wait and wait > LONGEST_WAIT_SECONDS:
            raise Unreachable(f"The tool asks for a pause of over {LONGEST_WAIT_SECONDS} seconds. Try later.")
        super().sleep(response)


class Api:
    """One tool's address and token. `Unreachable` ends the import from it, and `Unreadable` need not."""

    def __init__(self, tool: str, source: Source, scheme: str) -> None:
        self._url, self._key = source.url, f"import_consumers.{tool}"
        if variable := unset_variable(source.token):
            raise ConfigError(f"The environment variable {variable} is not set. Set it to the token.")
        if not re.fullmatch(r"[!-~]+", source.token):
            raise ConfigError(f"`{self._key}.token` has a space or an unusual character. Copy it again.")
        self._headers = {"Authorization": f"{scheme} {source.token}", "Accept": "application/json"}
        self._pool = _pool_for(source.url)
        self.problems: list[str] = []
        """Why the import is not complete."""

    def close(self) -> None:
        self._pool.clear()

    def get(self, shape: type[S], path: str, *ids: str, **query: object) -> S:
        """Each `{}` in `path` takes one of `ids`. Options that are None are left out."""
        path = path.format(*map(in_path, ids))
        options = urlencode({key: value for key, value in query.items() if value is not None}, doseq=True)
        body = self._body(path, f"?{options}" if options else "")
        try:
            return shape.model_validate(json.loads(body))
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"])) or "the top"
            raise Unreadable(f"The answer to {path} has an unknown shape at {place}. Report this.") from None
        except (ValueError, RecursionError):
            raise Unreadable(f"The answer to {path} is not JSON. Check `{self._key}.url`.") from None

    def every(self, what: str, page_at: Callable[[Any], Page], key: Callable[[Any], Hashable]) -> list[Any]:
        """All the items of a list. `page_at` takes None for the first page."""
        found: dict[Hashable, Any] = {}
        asked: list[str | int | None] = [None]
        totals, has_moved = set(), False
        while True:
            page = page_at(asked[-1])
            items = {key(item): item for item in page.items}
            if page.next in asked[1:] or len(asked) > MOST_PAGES or (items and items.keys() <= found.keys()):
                raise Unreadable(f"The pages of {what} go round in a loop. Try again, and check any proxy.")
            totals.add(page.total)
            has_moved = has_moved or len(totals) > 1 or not items.keys().isdisjoint(found)
            found.update(items)
            if page.next is None:
                break
            asked.append(page.next)
        if has_moved:
            self.problems.append(f"The list of {what} changed while it was read. Import again.")
        elif page.total and len(found) < page.total:
            self.problems.append(f"Only {len(found):,} of {page.total:,} {what} were listed. Import again.")
        return list(found.values())

    def _body(self, path: str, options: str) -> bytes:
        retries = _Patient(
            total=6,
            connect=1,
            read=1,
            other=0,
            status_forcelist=_BUSY,
            backoff_factor=2,
            raise_on_status=False,
        )
        try:
            answer = self._pool.request(
                "GET",
                self._url + path + options,
                headers=self._headers,
                retries=retries,
                redirect=False,
                timeout=urllib3.Timeout(connect=15, read=120),
            )
        except urllib3.exceptions.HTTPError as error:
            reason = type(getattr(error, "reason", None) or error).__name__
            raise Unreachable(f"{self._url} did not answer ({reason}). Check `{self._key}.url`.") from None
        if answer.status != 200:
            raise self._refusal(path, answer.status)
        return answer.data

    def _refusal(self, path: str, status: int) -> DwError:
        said = f"{path} answered {status}."
        if status == 401:
            return Unreachable(f"{said} Renew `{self._key}.token`.")
        if status in _BUSY:
            return Unreachable(f"{said} It stayed busy, so try later.")
        if 300 <= status < 400:
            return Unreachable(
                f"{said} The token follows no redirect. Set `{self._key}.url` to where it leads."
            )
        advice = {403: "Give the token's account the right to read it.", 404: f"Check `{self._key}`."}
        error = Unreadable(f"{said} {advice.get(status, 'Try again.')}")
        error.status = status
        return error


def in_path(text: str) -> str:
    """Any text as one part of an address."""
    return quote(text, safe="", errors="replace")


def _pool_for(url: str) -> urllib3.PoolManager:
    proxy = getproxies().get("https")
    if not proxy or not url.lower().startswith("https:") or proxy_bypass(parse_url(url).host or ""):
        return urllib3.PoolManager()
    try:
        address = parse_url(proxy if "://" in proxy else f"http://{proxy}")
        headers = urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
        return urllib3.ProxyManager(address.url, proxy_headers=headers)
    except urllib3.exceptions.HTTPError:
        raise ConfigError("HTTPS_PROXY is no http:// or https:// address. Correct it.") from None
