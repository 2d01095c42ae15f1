"""From a snowflake:// URL to the connector's arguments."""

from __future__ import annotations

import base64
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from dw_core.errors import ConfigError
from dw_core.warehouse.url import Url

_AS_GIVEN = ("warehouse", "role", "authenticator", "token", "region", "host", "protocol")
_NUMBERS = ("port", "login_timeout")
_KEY = ("private_key", "private_key_file", "private_key_file_pwd")


def connect_arguments(url: Url, root: Path) -> dict[str, Any]:
    url.allow((*_AS_GIVEN, *_NUMBERS, *_KEY, "query_tag"))
    if not url.host or len(url.segments) > 2:
        raise ConfigError(
            "`warehouse` is not a whole Snowflake URL. Write "
            "snowflake://user@account/database?warehouse=NAME&role=NAME&private_key_file=PATH."
        )
    arguments: dict[str, Any] = {
        "account": unquote(url.host).removesuffix(".snowflakecomputing.com"),
        "user": url.user,
        "login_timeout": 30,
        # Otherwise every sign-in probes the metadata addresses of three clouds.
        "platform_detection_timeout_seconds": 0.0,
        **dict(zip(("database", "schema"), url.segments, strict=False)),
        **{name: url.options[name] for name in _AS_GIVEN if url.options.get(name)},
        **{name: url.number(name) for name in _NUMBERS if name in url.options},
    }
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


def _private_key(url: Url, root: Path) -> bytes:
    """Unencrypted DER, from a file, PEM text, or base64 of PEM or DER."""
    # Airflow and dbt users know the passphrase as the connection's password.
    passphrase = (url.options.get("private_key_file_pwd") or url.password).encode()
    try:
        if text := url.options.get("private_key"):
            data = text.replace("\\n", "\n").encode() if "-----" in text else base64.b64decode(text)
        else:
            data = url.file("private_key_file", root)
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
