"""A model's SQL when the manifest has none, as after `dbt parse`.

It covers refs, sources, variables, and macros that ask neither the warehouse nor the environment.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import yaml
from jinja2 import StrictUndefined, Template
from jinja2.sandbox import SandboxedEnvironment

from dw_core.config.yaml_limits import read_limited
from dw_core.errors import DwError
from dw_core.lineage.dbt_project import DbtMacro, DbtNode, DbtProject
from dw_core.sql.query_node import EPHEMERAL
from dw_core.warehouse.engines import traits_of

_NO_DEFAULT = object()


class CannotRender(Exception):
    """The template needs something that only dbt has."""


class _Returned(Exception):
    """How `return` leaves a macro."""


def render(node: DbtNode, project: DbtProject, *, incremental: bool = False) -> str:
    """The SQL of a full or an incremental build. An ephemeral model is a CTE that the caller must add."""
    try:
        renderer = _Renderer(node, project)
        renderer.environment.globals["is_incremental"] = lambda: incremental
        return renderer.template(node.raw_code).render()
    except Exception as error:  # A macro can fail in any way.
        raise CannotRender from error


def cte_name(node: DbtNode) -> str:
    """The name that dbt gives an ephemeral model's CTE."""
    version = f"_v{node.version}" if node.version else ""
    return f"{EPHEMERAL}{node.name}{version}"


def parent_nodes(node: DbtNode, project: DbtProject) -> list[DbtNode]:
    """The tables and ephemeral models that `node` reads."""
    return [project.by_unique_id[uid] for uid in node.parents if uid in project.by_unique_id]


def project_variables(project: DbtProject) -> dict[str, Any]:
    """The `vars` of dbt_project.yml. Empty if that cannot be read."""
    with suppress(OSError, yaml.YAMLError, DwError):
        if project.folder:
            settings = yaml.safe_load(read_limited(project.folder / "dbt_project.yml"))
            if isinstance(settings, dict):
                return settings.get("vars") or {}
    return {}


def variables_digest(project: DbtProject) -> str:
    """Tells whether those have changed."""
    return hashlib.sha256(repr(project_variables(project)).encode()).hexdigest()[:12]


class _Package:
    """`dbt_utils` in `dbt_utils.star(...)`."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find

    def __getitem__(self, name: str) -> Any:
        return self._find(name)


class _Config:
    """dbt's `config`: calling it writes nothing, and `get` reads a setting."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.get = lambda name, default=None: values.get(name, default)

    def __call__(self, *_: Any, **__: Any) -> str:
        return ""


class _Renderer:
    """A Jinja sandbox with the names that dbt gives to one node's template."""

    def __init__(self, node: DbtNode, project: DbtProject) -> None:
        self.node = node
        self.project = project
        self.macros = {(macro.package, macro.name): macro for macro in project.macros.values()}
        self.packages = (node.package, project.name, f"dbt_{project.adapter}", "dbt")
        """Where a macro's bare name is looked for, in order."""
        self.traits = traits_of(project.adapter)
        self.environment = SandboxedEnvironment(
            undefined=StrictUndefined, extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"]
        )
        self.environment.globals |= self._macro_globals() | self._dbt_globals()

    def template(self, text: str) -> Template:
        return self.environment.from_string(text)

    def _macro_globals(self) -> dict[str, Any]:
        """Each package by its name, and the macros that can be called without one."""
        packages, macros = {}, {}
        for package, name in self.macros:
            packages[package] = _Package(partial(self._macro_in, package))
            if package in self.packages:
                macros[name] = partial(self._call_named, name)
        return {**packages, **macros}

    def _dbt_globals(self) -> dict[str, Any]:
        """The part of dbt's own context that needs no warehouse."""
        return {
            "ref": self._ref,
            "source": self._source,
            "var": self._var,
            "return": self._return,
            "this": self.node.relation,
            "config": _Config(self.node.config),
            "execute": True,
            "log": lambda *_, **__: "",
            "target": SimpleNamespace(type=self.project.adapter),
            "adapter": SimpleNamespace(dispatch=self._dispatch, quote=self._quote),
            "api": SimpleNamespace(Column=SimpleNamespace(translate_type=self._translate_type)),
        }

    def _ref(self, *names: str, v: object = None, version: object = None) -> str:
        """The relation or CTE of the one parent that the call names."""
        *package, name = names
        wanted_version = v or version
        found = []
        for parent in parent_nodes(self.node, self.project):
            is_named = parent.name == name and package in ([], [parent.package])
            has_version = wanted_version is None or parent.version == str(wanted_version)
            if is_named and has_version and not parent.source_name:
                found.append(parent)
        (parent,) = found
        return parent.relation or cte_name(parent)

    def _source(self, source: str, name: str) -> str | None:
        """The source's relation. If there is none, Jinja takes the StopIteration for an undefined value."""
        parents = parent_nodes(self.node, self.project)
        return next(node.relation for node in parents if (node.source_name, node.name) == (source, name))

    def _var(self, name: str, default: Any = _NO_DEFAULT) -> Any:
        """A variable from dbt_project.yml. One that is set for the node's package wins."""
        variables = project_variables(self.project)
        scoped = variables.get(self.node.package)
        if isinstance(scoped, dict):
            variables = {**variables, **scoped}
        value = variables.get(name, default)
        if value is _NO_DEFAULT:
            raise CannotRender
        return self.template(value).render() if isinstance(value, str) else value

    def _quote(self, name: str) -> str:
        """Quote as dbt's adapters do, which unlike sqlglot escape nothing."""
        return f"{self.traits.quote_mark}{name}{self.traits.quote_mark}"

    def _translate_type(self, name: str) -> str:
        return self.traits.dbt_types.get(name.lower(), name)

    def _return(self, value: Any) -> None:
        raise _Returned(value)

    def _call(self, macro: DbtMacro, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return getattr(self.template(macro.sql).module, macro.name)(*arguments, **keywords)
        except _Returned as returned:
            return returned.args[0]

    def _call_named(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return self._find_macro(self.packages, [name])(*arguments, **keywords)

    def _macro_in(self, package: str, name: str) -> Callable[..., Any]:
        return self._find_macro([package], [name])

    def _dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Callable[..., Any]:
        """The adapter's own version of a macro, or else the default one."""
        packages = self.packages if macro_namespace in (None, "dbt") else [macro_namespace]
        return self._find_macro(packages, [f"{self.project.adapter}__{macro_name}", f"default__{macro_name}"])

    def _find_macro(self, packages: Sequence[str | None], names: list[str]) -> Callable[..., Any]:
        """The first of `names` that any of `packages` has."""
        for name in names:
            for package in packages:
                if macro := self.macros.get((package or "", name)):
                    return partial(self._call, macro)
        raise StopIteration  # Jinja makes the call's value undefined, which fails only if it is used.
