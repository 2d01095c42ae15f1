"""From a bigquery:// URL to a client."""

from __future__ import annotations

import base64
import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import google.auth
from google.auth import impersonated_credentials
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery
from google.oauth2 import service_account
from google.oauth2.credentials import Credentials as UserCredentials

from dw_core.errors import ConfigError
from dw_core.warehouse.url import Url

_OAUTH_SECRETS = ("token", "refresh_token", "client_id", "client_secret", "token_uri")
_SCOPES = [f"https://www.googleapis.com/auth/{name}" for name in ("cloud-platform", "drive")]
"""A table over Google Sheets is read from Drive, with the reader's own token."""


def client_for(url: Url, root: Path) -> bigquery.Client:
    """A client for the URL's project and key. Raises ConfigError if it has no way to sign in."""
    if not url.host or url.user or len(url.segments) > 1:
        raise ConfigError(
            "`warehouse` is not a whole BigQuery URL. Write bigquery://project/dataset?credentials_path=PATH."
        )
    options = {"api_endpoint": url.options.get("api_endpoint"), "scopes": _SCOPES}
    options["quota_project_id"] = url.options.get("quota_project")
    try:
        return bigquery.Client(
            url.options.get("billing_project") or unquote(url.host),
            _impersonating(url, _credentials(url, root)),
            client_options={name: value for name, value in options.items() if value},
        )
    except GoogleAuthError:
        raise ConfigError(
            "No credentials for BigQuery were found. Add `credentials_path=PATH` to `warehouse`, or set up "
            "Google's application default credentials."
        ) from None


def _impersonating(url: Url, credentials: Any) -> Any:
    """The credentials of the service account that the URL asks to act as, or else those given."""
    account = url.options.get("impersonate_service_account")
    if not account:
        return credentials
    source = credentials or google.auth.default()[0]
    return impersonated_credentials.Credentials(source, account, _SCOPES)  # type: ignore[no-untyped-call]


def _credentials(url: Url, root: Path) -> Any:
    """The credentials that the URL gives. None leaves it to Google's application default credentials."""
    if url.options.get("token") or url.options.get("refresh_token"):
        secrets = {name: url.options.get(name) or None for name in _OAUTH_SECRETS}
        return UserCredentials(**secrets)  # type: ignore[no-untyped-call]
    encoded = url.options.get("credentials_base64")
    if encoded is None and "credentials_path" not in url.options:
        # An emulator needs no token, and one that nobody named should not travel in the clear.
        in_the_clear = url.options.get("api_endpoint", "").startswith("http://")
        return AnonymousCredentials() if in_the_clear else None  # type: ignore[no-untyped-call]
    try:
        key = url.file("credentials_path", root) if encoded is None else base64.urlsafe_b64decode(encoded)
        return service_account.Credentials.from_service_account_info(json.loads(key))  # type: ignore[no-untyped-call]
    except (ValueError, TypeError, AttributeError, GoogleAuthError):
        raise ConfigError(
            "The BigQuery key is not a service account's JSON key. Give that file as `credentials_path`, or "
            "its content in base64 as `credentials_base64`."
        ) from None
