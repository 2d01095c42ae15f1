"""The JSON schema of `dw.yml`, for editors. Loading does not use it."""

from __future__ import annotations

import ast
import inspect
import json
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from dw_core.config.model import Config
from dw_core.config.tables import Reference, TimeWindow

_VARIABLE = {"type": "string", "pattern": r"^\$\{.+\}$"}


class _AsWritten(GenerateJsonSchema):
    """Allows what the loader allows and the models' types do not say."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def int_schema(self, schema: Any) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _VARIABLE]}

    def bool_schema(self, schema: Any) -> JsonSchemaValue:
        return {"anyOf": [super().bool_schema(schema), _VARIABLE]}

    def encode_default(self, dft: Any) -> Any:
        return None if hasattr(dft, "total_seconds") else super().encode_default(dft)

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        model, written = schema["cls"], super().model_schema(schema)
        written["type"] = ["object", "null", *(["string"] if model in (TimeWindow, Reference) else [])]
        notes = {name: note for base in reversed(model.__mro__) for name, note in _notes(base).items()}
        for name, field in written["properties"].items():
            if field.get("default", 0) in (None, [], {}):
                del field["default"]
            if name in notes:
                field["description"] = notes[name]
            if field.get("type") == "object":
                field["type"] = ["object", "null"]
        return written


def _notes(model: type) -> dict[str, str]:
    """The docstring under each field. Pydantic could collect these, but would do so at every start."""
    if not model.__module__.startswith("dw_core."):
        return {}
    (definition,) = ast.parse(inspect.getsource(model)).body
    return {
        ast.unparse(field.target): str(note.value.value)
        for field, note in pairwise(getattr(definition, "body", ()))
        if isinstance(field, ast.AnnAssign)
        and isinstance(note, ast.Expr)
        and isinstance(note.value, ast.Constant)
    }


def config_schema() -> str:
    schema = Config.model_json_schema(schema_generator=_AsWritten)
    return json.dumps({"$schema": _AsWritten.schema_dialect, **schema, "title": "dw.yml"}, indent=2) + "\n"
