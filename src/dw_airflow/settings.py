"""The ``[dw]`` section of Airflow's configuration."""

from __future__ import annotations

from pathlib import Path

from dw_airflow.compat import conf
from dw_airflow.provider import OPTIONS


def setting(name: str) -> str | None:
    """Return an option's text, or None if it is empty."""
    # Airflow adds a provider's defaults lazily, and parsing a DAG should not make it load them all.
    return conf.get("dw", name, fallback=OPTIONS[name]["default"]) or None


def poll_interval() -> float:
    """Return the seconds between looks at the store. Raises DwError unless that is above zero."""
    text = setting("poll_interval") or ""
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds < float("inf"):
        from dw_core import DwError

        raise DwError(f'[dw] poll_interval is "{text}". Give a number of seconds above zero, such as 15.')
    return seconds


def deferrable() -> bool:
    return conf.getboolean("dw", "deferrable", fallback=True)


def cluster_policy() -> bool:
    return conf.getboolean("dw", "cluster_policy", fallback=False)


def dags_folder() -> Path:
    return Path(conf.get("core", "dags_folder") or ".").expanduser()
