"""Reading the keys that sign and verify receipts, as openssl writes them."""

from __future__ import annotations

from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from dw_core.config.signing import Signing
from dw_core.errors import ConfigError, DwError

_PEM = b"-----BEGIN "


def private_key(settings: Signing, root: Path) -> Ed25519PrivateKey:
    """The key that `signing` names. Raises ConfigError if it cannot be used."""
    path = root / settings.key.expanduser()
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ConfigError(
            f"Cannot read the signing key {path}: {error.strerror}. "
            "Every process that issues receipts needs the file that `signing.key` names."
        ) from None
    load = serialization.load_pem_private_key if _PEM in data else serialization.load_der_private_key
    try:
        key = load(data, settings.passphrase.encode() if settings.passphrase else None)
    except TypeError:
        remedy = "has no passphrase. Remove" if settings.passphrase else "is encrypted. Set"
        raise ConfigError(f"The signing key {path} {remedy} `signing.passphrase`.") from None
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        doubt = ", or `signing.passphrase` is wrong" if settings.passphrase else ""
        raise ConfigError(
            f"{path} is not an Ed25519 private key{doubt}. "
            "Make one with: openssl genpkey -algorithm ed25519 -out receipts.key"
        )
    return key


def public_key(path: Path) -> Ed25519PublicKey:
    """The key in a file. Raises DwError if it cannot be used."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise DwError(f"Cannot read {path}: {error.strerror}. Give the path of a public key.") from None
    load = serialization.load_pem_public_key if _PEM in data else serialization.load_der_public_key
    try:
        key = load(data)
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise DwError(
            f"{path} is not an Ed25519 public key. "
            "The private key's owner makes it with: openssl pkey -in receipts.key -pubout -out receipts.pub"
        )
    return key
