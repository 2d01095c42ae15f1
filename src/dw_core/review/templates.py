"""What differs between two sides' templates, macros and settings, before any SQL is read."""

from __future__ import annotations

import re

from jinja2 import Environment, TemplateSyntaxError

from dw_core.dbt.entry import Entry
from dw_core.errors import log_handled
from dw_core.review.side import Side

_VARIABLES = re.compile(r"\b(var|env_var)\s*\(")
_TARGET = re.compile(r"\btarget\b(?!\.type)|\bflags\.|\benv_var\s*\(")
_RUN = re.compile(
    r"\b(run_started_at|invocation_id|run_query|statement|modules\.datetime|this\.\w+|adapter\.get_\w+)\b"
)
_SQL_WORD = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|\w+|\S""")
# dbt's other settings describe a table or choose where and how fast it is built, and leave its rows alone.
_SETTINGS = (
    *("materialized", "incremental_strategy", "unique_key", "incremental_predicates", "on_schema_change"),
    *("merge_update_columns", "merge_exclude_columns", "partition_by", "full_refresh", "sql_header"),
    *("event_time", "begin", "batch_size", "lookback", "pre-hook", "post-hook", "grants"),
    *("strategy", "updated_at", "check_cols", "hard_deletes", "invalidate_hard_deletes"),
    *("dbt_valid_to_current", "snapshot_meta_column_names", "column_types", "delimiter", "quote_columns"),
)
_PLACE = ("database", "schema", "alias")


def texts_of(side: Side, uid: str) -> dict[str, str]:
    """A node's template and the macros that it calls, other than dbt's own, by unique id."""
    node = side.node(uid)
    texts = {uid: node.raw_code.strip()}
    for macro_id, macro in side.dbt.macros_used_by(node).items():
        if macro.package not in ("dbt", f"dbt_{side.dbt.adapter}"):
            texts[macro_id] = macro.sql
    return texts


def edited_texts(base: Side, head: Side, uid: str) -> list[str]:
    """The unique ids of those that differ at all."""
    before, after = texts_of(base, uid), texts_of(head, uid)
    return sorted(key for key in {*before, *after} if before.get(key) != after.get(key))


def has_same_tokens(base: Side, head: Side, uid: str) -> bool:
    """Whether they differ only in spaces and comments, in every branch of the templates."""
    before, after = texts_of(base, uid), texts_of(head, uid)
    edited = edited_texts(base, head, uid)
    return all(_tokens(before.get(key, "")) == _tokens(after.get(key, "")) for key in edited)


def uses_variables(side: Side, uid: str) -> bool:
    return any(map(_VARIABLES.search, texts_of(side, uid).values()))


def depends_on_target(side: Side, uid: str) -> bool:
    """Whether the template may have branches that this target's SQL does not show."""
    return any(_TARGET.search(_jinja_in(text)) for text in texts_of(side, uid).values())


def varies_by_run(side: Side, uid: str) -> bool:
    """Whether the same code may compile to other SQL on another day or target, with no variable set."""
    code = " ".join(map(_jinja_in, texts_of(side, uid).values()))
    return bool(_RUN.search(code) or _TARGET.search(code))


def changed_settings(before: Entry, after: Entry) -> list[str]:
    """The settings that bear on a table's rows and differ, other than by the target."""
    return [key for key in _SETTINGS if _differs(before, after, key)]


def has_moved(before: Entry, after: Entry) -> bool:
    """Whether the table gets another name in production."""
    if before["resource_type"] == "source":
        schemas = {entry.get("unrendered_schema") or entry.get("schema") for entry in (before, after)}
        return len(schemas) > 1 or before.get("identifier") != after.get("identifier")
    return any(_differs(before, after, key) for key in _PLACE)


def _differs(before: Entry, after: Entry, key: str) -> bool:
    old, new = ((entry.get("config") or {}).get(key) for entry in (before, after))
    if old == new or (key != "full_refresh" and not old and not new):
        return False
    old, new = ((entry.get("unrendered_config") or {}).get(key) for entry in (before, after))
    if old != new:
        is_same_file = before.get("raw_code") == after.get("raw_code")
        return not (is_same_file and _TARGET.search(_jinja_in(after.get("raw_code") or "")))
    return not _TARGET.search(str(new))


def _jinja_in(text: str) -> str:
    return " ".join(re.findall(r"\{[{%].*?[%}]\}", text, re.DOTALL))


def _tokens(template: str) -> list[str]:
    tokens = []
    try:
        for _, kind, text in Environment(autoescape=True).lex(template):
            if kind == "data":
                tokens += [word for word in _SQL_WORD.findall(text) if not word.startswith("--")]
            elif kind != "whitespace" and not kind.startswith("comment"):
                tokens.append(text.strip())
    except TemplateSyntaxError:
        log_handled()
        return [template]
    return tokens
