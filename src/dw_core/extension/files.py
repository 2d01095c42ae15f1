"""Read a file of settings without loading a project."""

from __future__ import annotations

from pathlib import Path

from dw_core.config.yaml_limits import TooLarge, read_limited
from dw_core.errors import ConfigError


def read_yaml_bytes(path: Path) -> bytes:
    """Return a YAML file's content, once it is known to be safe to parse.

    Args:
        path: The file, such as dw.yml.

    Raises:
        DwError: It is too large or too deep, with its aliases written out.
        OSError: It cannot be read.
        yaml.YAMLError: It is not YAML.
    """
    try:
        return read_limited(path)
    except TooLarge as error:
        raise ConfigError(f"{path}: {error.problem}") from None
