"""A dbt profile as a warehouse URL. A secret only ever appears as a reference to the environment."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import quote

from dw_core.dbt.profiles import DbtProfile
from dw_core.errors import ConfigError

_REFERENCE = re.compile(r"(\$\{[^}]*\})")


def warehouse_url(profile: DbtProfile, project: Path, root: Path) -> str:
    """`root` is the folder of dw.yml. Raises ConfigError for a profile that no URL can stand for."""
    kind = profile.get("type")
    if kind == "duckdb":
        path = profile.get("path")
        if not path or re.match(r":memory:|\w{2,}:", path):
            raise ConfigError("dw-gate reads DuckDB from a local file, and this profile names none.")
        return f"duckdb:///{_encoded(_from(root, project, path))}"
    if kind == "postgres":
        port = f":{profile.get('port')}" if profile.get("port") else ""
        options = {"sslmode": profile.get("sslmode")}
        options |= {k: _from(root, project, profile.get(k)) for k in ("sslcert", "sslkey", "sslrootcert")}
        options["options"] = profile.get("role") and f"-c role={profile.get('role')}"
        place = (
            f"{_encoded(profile.get('host'), safe=':')}{port}/{_encoded(profile.get('dbname', 'database'))}"
        )
        return f"postgresql://{_sign_in(profile)}@{place}{_query(options)}"
    if kind == "snowflake":
        options = {key: profile.get(key) for key in ("warehouse", "role", "authenticator")}
        options |= {
            "private_key_file": _from(root, project, profile.get("private_key_path")),
            "private_key": _secret(profile, "PRIVATE_KEY", "private_key"),
            "private_key_file_pwd": _secret(profile, "KEY_PASSPHRASE", "private_key_passphrase"),
            "token": _secret(profile, "TOKEN", "token"),
        }
        place = "/".join(_encoded(profile.get(key)) for key in ("account", "database", "schema"))
        return f"snowflake://{_sign_in(profile)}@{place}{_query(options)}"
    if kind == "bigquery":
        if not profile.get("project", "database") or profile.get("impersonate_service_account"):
            raise ConfigError("This BigQuery profile names no project, or impersonates a service account.")
        options = {key: profile.get(key) for key in ("location", "maximum_bytes_billed")}
        options |= {
            "billing_project": profile.get("execution_project"),
            "credentials_path": _from(root, project, profile.get("keyfile")),
            "credentials_base64": "${DW_WAREHOUSE_KEY_BASE64}" if profile.fields.get("keyfile_json") else "",
        }
        place = f"{profile.get('project', 'database')}/{profile.get('dataset', 'schema')}"
        return f"bigquery://{place}{_query(options)}"
    raise ConfigError(
        f"dw-gate reads Postgres, Snowflake, BigQuery and DuckDB, and this profile is for {kind}."
    )


def _sign_in(profile: DbtProfile) -> str:
    password = _secret(profile, "PASSWORD", "password", "pass")
    return _encoded(profile.get("user"), safe="") + (f":{password}" if password else "")


def _secret(profile: DbtProfile, name: str, *keys: str) -> str:
    """The profile's own variable if it has one, else a new one. A default is a secret too."""
    written = next((str(profile.fields[key]) for key in keys if profile.fields.get(key)), "")
    own = re.fullmatch(r"\s*\{\{\s*env_var\(\s*['\"](\w+)['\"][^)]*\)[\s|\w]*\}\}\s*", written)
    return f"${{{own[1]}}}" if own else written and f"${{DW_WAREHOUSE_{name}}}"


def _from(root: Path, project: Path, path: str) -> str:
    """dbt takes a relative path from where it runs, and dw.yml from its own folder."""
    if match := re.fullmatch(r"\$\{(\w+):-(.+)\}", path):
        return f"${{{match[1]}:-{_from(root, project, match[2])}}}"
    if not path or path.startswith(("$", "~")) or Path(path).is_absolute():
        return path
    return Path(os.path.relpath(project / path, root)).as_posix()


def _encoded(text: str, safe: str = "/") -> str:
    return "".join(part if part.startswith("${") else quote(part, safe) for part in _REFERENCE.split(text))


def _query(options: dict[str, str]) -> str:
    pairs = [f"{name}={_encoded(value)}" for name, value in options.items() if value]
    return f"?{'&'.join(pairs)}" if pairs else ""
