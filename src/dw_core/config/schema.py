"""The JSON schema of `dw.yml`, for editors. Loading does not use it."""

from __future__ import annotations

import ast
import inspect
import json
from datetime import timedelta
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from dw_core.config.environments import KEYS_OF_AN_ENTRY
from dw_core.config.model import Config
from dw_core.config.tables import Reference, TimeWindow
from dw_core.config.warehouses import WarehouseEntry

_VARIABLE = {"type": "string", "pattern": r"^\$\{.+\}$"}

# An entry may set a part of a section, such as `dbt.schema` alone, so only its keys can be checked.
_ENVIRONMENT = {"type": ["object", "null"], "propertyNames": {"enum": KEYS_OF_AN_ENTRY}}


class _LoaderSchema(GenerateJsonSchema):
    """Adds what the loader allows and the types do not say: variables, empty sections and short forms."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def int_schema(self, schema: Any) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _VARIABLE]}

    def bool_schema(self, schema: Any) -> JsonSchemaValue:
        return {"anyOf": [super().bool_schema(schema), _VARIABLE]}

    def encode_default(self, dft: Any) -> Any:
        if isinstance(dft, timedelta):  # Pydantic would write P1D, which the loader does not read.
            return None
        return super().encode_default(dft)

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        model = schema["cls"]
        section = super().model_schema(schema)
        section["type"] = ["object", "null"]
        if model in (TimeWindow, Reference, WarehouseEntry):  # These have a short form: one key's value.
            section["type"].append("string")
        descriptions: dict[str, str] = {}
        for base in reversed(model.__mro__):
            descriptions.update(_field_docstrings(base))
        for name, declared in model.model_fields.items():
            if declared.alias and name in descriptions:
                descriptions[declared.alias] = descriptions[name]
        for name, field in section["properties"].items():
            if "default" in field and field["default"] in (None, [], {}):
                del field["default"]
            if name in descriptions:
                field["description"] = descriptions[name]
            if field.get("type") == "object":
                field["type"] = ["object", "null"]
        return section


def _field_docstrings(model: type) -> dict[str, str]:
    """The docstring under each field. Pydantic could collect these, but would do so at every start."""
    if not model.__module__.startswith("dw_core."):
        return {}
    (definition,) = ast.parse(inspect.getsource(model)).body
    docstrings = {}
    for statement, following in pairwise(getattr(definition, "body", ())):
        if not isinstance(statement, ast.AnnAssign):
            continue
        if isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant):
            docstrings[ast.unparse(statement.target)] = str(following.value.value)
    return docstrings


def config_schema() -> str:
    """The schema as JSON text, as `dw schema` prints it."""
    schema = Config.model_json_schema(schema_generator=_LoaderSchema)
    schema["properties"]["environments"]["additionalProperties"] = _ENVIRONMENT
    titled = {"$schema": _LoaderSchema.schema_dialect, **schema, "title": "dw.yml"}
    return json.dumps(titled, indent=2) + "\n"
