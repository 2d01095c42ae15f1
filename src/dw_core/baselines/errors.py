"""The one error that a baseline raises."""

from dw_core.errors import ConfigError


class BadSetting(ConfigError, ValueError):
    """A setting or a time that a baseline cannot use. The message gives the remedy."""
