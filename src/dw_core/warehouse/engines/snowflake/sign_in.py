"""From a snowflake:// URL to the connector's arguments."""

from __future__ import annotations

import base64
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from dw_core.errors import ConfigError
from dw_core.warehouse.engines.snowflake.oauth import access_token
from dw_core.warehouse.engines.snowflake.versions import token_cache_arguments
from dw_core.warehouse.url import Url

_AS_GIVEN = (
    "warehouse",
    "role",
    "authenticator",
    "token",
    "region",
    "host",
    "protocol",
    "proxy_host",
    "proxy_user",
    "proxy_password",
    "workload_identity_provider",
    "workload_identity_entra_resource",
)
_NUMBERS = ("port", "login_timeout", "proxy_port")
_OAUTH_CLIENT = ("oauth_client_id", "oauth_client_secret")
_KEY = ("private_key", "private_key_file", "private_key_file_pwd")


def connect_arguments(url: Url, root: Path) -> dict[str, Any]:
    """The keyword arguments for `snowflake.connector.connect`. Raises ConfigError if `url` cannot sign in."""
    url.allow((*_AS_GIVEN, *_NUMBERS, *_KEY, *_OAUTH_CLIENT, "cache_tokens", "query_tag"))
    if not url.host or len(url.segments) > 2:
        raise ConfigError(
            "`warehouse` is not a whole Snowflake URL. Write "
            "snowflake://user@account/database?warehouse=NAME&role=NAME&private_key_file=PATH."
        )
    arguments: dict[str, Any] = {
        # No certificate is valid for a host with an underscore. Snowflake takes a hyphen in its place.
        "account": unquote(url.host).removesuffix(".snowflakecomputing.com").replace("_", "-"),
        "user": url.user,
        "login_timeout": 30,
    }
    arguments.update(zip(("database", "schema"), url.segments, strict=False))
    for name in _AS_GIVEN:
        if url.options.get(name):
            arguments[name] = url.options[name]
    for name in _NUMBERS:
        if name in url.options:
            arguments[name] = url.number(name)
    if url.options.get("cache_tokens", "").lower() == "true":
        arguments |= token_cache_arguments()
    arguments |= _token_arguments(url, arguments)
    if url.options.get("private_key") or url.options.get("private_key_file"):
        return {**arguments, "authenticator": "SNOWFLAKE_JWT", "private_key": _private_key(url, root)}
    if url.password:
        return {**arguments, "password": url.password}
    if "authenticator" not in arguments:
        raise ConfigError(
            "`warehouse` gives no way to sign in to Snowflake. Add `private_key_file=PATH` or "
            "`private_key=` to the URL, or `authenticator=` and `token=`."
        )
    return arguments


def _token_arguments(url: Url, arguments: dict[str, Any]) -> dict[str, Any]:
    """What replaces `authenticator` and `token`, where those are in dbt's terms."""
    authenticator = arguments.get("authenticator", "").lower()
    client = {name: url.options[name] for name in _OAUTH_CLIENT if url.options.get(name)}
    if authenticator == "jwt":
        return {"authenticator": "oauth"}
    if authenticator == "workload_identity":
        return {"authenticator": "WORKLOAD_IDENTITY"}
    if authenticator != "oauth":
        return client
    if len(client) == len(_OAUTH_CLIENT):
        return {"token": access_token(arguments, *client.values())}
    return {}


def _key_bytes(url: Url, root: Path) -> bytes:
    """The key as PEM or DER, from a file, PEM text, or base64 of either."""
    text = url.options.get("private_key")
    if not text:
        return url.file("private_key_file", root)
    if "-----" in text:
        return text.replace("\\n", "\n").encode()
    return base64.b64decode(text)


def _private_key(url: Url, root: Path) -> bytes:
    """The private key as the connector takes it: unencrypted DER."""
    # Airflow and dbt users know the passphrase as the connection's password.
    passphrase = (url.options.get("private_key_file_pwd") or url.password).encode()
    try:
        data = _key_bytes(url, root)
        load = serialization.load_pem_private_key if b"-----" in data else serialization.load_der_private_key
        try:
            key = load(data, None)
        except TypeError:  # It is encrypted.
            key = load(data, passphrase)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise ConfigError(
            "The Snowflake private key cannot be read. Give an RSA key as PEM or as base64, and its "
            "passphrase, if it has one, as `private_key_file_pwd`."
        ) from None
    return key.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
