"""A model's SQL when the manifest has none, as after `dbt parse`.

It covers refs, sources, variables, and macros that ask neither the warehouse nor the environment.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import yaml
from jinja2 import StrictUndefined, Template
from jinja2.sandbox import SandboxedEnvironment

from dw_core.lineage.dbt_project import DbtMacro, DbtNode, DbtProject
from dw_core.sql.query_node import EPHEMERAL
from dw_core.warehouse.engines import traits_of

_NO_DEFAULT = object()


class CannotRender(Exception):
    """The template needs something that only dbt has."""


class _Returned(Exception):
    """How `return` leaves a macro."""


def render(node: DbtNode, project: DbtProject) -> str:
    """The SQL of a full build. An ephemeral model is read as a CTE, which the caller must add."""
    try:
        return _Renderer(node, project).template(node.raw_code).render()
    except Exception as error:  # A macro can fail in any way.
        raise CannotRender from error


def cte_name(node: DbtNode) -> str:
    return f"{EPHEMERAL}{node.name}" + (f"_v{node.version}" if node.version else "")


class _Package:
    """`dbt_utils` in `dbt_utils.star(...)`."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find

    def __getitem__(self, name: str) -> Any:
        return self._find(name)


class _Config:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self.get = lambda name, default=None: values.get(name, default)

    def __call__(self, *_: Any, **__: Any) -> str:
        return ""


class _Renderer:
    def __init__(self, node: DbtNode, project: DbtProject) -> None:
        self.node = node
        self.project = project
        self.macros = {(macro.package, macro.name): macro for macro in project.macros.values()}
        self.packages = list(dict.fromkeys((node.package, project.name, f"dbt_{project.adapter}", "dbt")))
        self.environment = SandboxedEnvironment(
            undefined=StrictUndefined, extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"]
        )
        mark = traits_of(project.adapter).quote_mark
        self.environment.globals |= {
            **{package: _Package(partial(self._macro_in, package)) for package, _ in self.macros},
            **{
                name: partial(self._call_named, name)
                for package, name in self.macros
                if package in self.packages
            },
            "ref": self._ref,
            "source": self._source,
            "var": self._var,
            "return": self._return,
            "this": node.relation,
            "config": _Config(node.config),
            "is_incremental": lambda: False,
            "execute": True,
            "log": lambda *_, **__: "",
            "target": SimpleNamespace(type=project.adapter),
            "adapter": SimpleNamespace(dispatch=self._dispatch, quote=lambda name: f"{mark}{name}{mark}"),
            "api": SimpleNamespace(Column=SimpleNamespace(translate_type=self._type)),
        }

    def template(self, text: str) -> Template:
        return self.environment.from_string(text)

    def _parents(self) -> list[DbtNode]:
        return [self.project.by_unique_id[p] for p in self.node.parents if p in self.project.by_unique_id]

    def _ref(self, *names: str, v: object = None, version: object = None) -> str:
        wanted = v or version
        found = [
            parent
            for parent in self._parents()
            if not parent.source_name
            and parent.name == names[-1]
            and names[:-1] in ((), (parent.package,))
            and (wanted is None or parent.version == str(wanted))
        ]
        (parent,) = found
        return parent.relation or cte_name(parent)

    def _source(self, source: str, name: str) -> str | None:
        return next(p.relation for p in self._parents() if (p.source_name, p.name) == (source, name))

    def _var(self, name: str, default: Any = _NO_DEFAULT) -> Any:
        declared: dict[str, Any] = {}
        with suppress(OSError):
            if self.project.folder:
                declared = (
                    yaml.safe_load((self.project.folder / "dbt_project.yml").read_bytes()).get("vars") or {}
                )
        scoped = declared.get(self.node.package)
        value = {**declared, **(scoped if isinstance(scoped, dict) else {})}.get(name, default)
        if value is _NO_DEFAULT:
            raise CannotRender
        return self.template(value).render() if isinstance(value, str) else value

    def _type(self, name: str) -> str:
        return traits_of(self.project.adapter).dbt_types.get(name.lower(), name)

    def _return(self, value: Any) -> None:
        raise _Returned(value)

    def _call(self, macro: DbtMacro, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return getattr(self.template(macro.sql).module, macro.name)(*arguments, **keywords)
        except _Returned as returned:
            return returned.args[0]

    def _call_named(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return self._first(self.packages, [name])(*arguments, **keywords)

    def _macro_in(self, package: str, name: str) -> Callable[..., Any]:
        return self._first([package], [name])

    def _dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Callable[..., Any]:
        packages = self.packages if macro_namespace in (None, "dbt") else [macro_namespace]
        return self._first(packages, [f"{self.project.adapter}__{macro_name}", f"default__{macro_name}"])

    def _first(self, packages: Sequence[str | None], names: list[str]) -> Callable[..., Any]:
        found = (self.macros.get((package or "", name)) for name in names for package in packages)
        return partial(self._call, next(filter(None, found)))
