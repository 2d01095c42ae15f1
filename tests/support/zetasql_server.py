"""ZetaSQL, run in the BigQuery stand-in's environment. It answers each line of JSON with one.

A request has `sql` and `tables`, each with a `path` and the `fields` that BigQuery's tables API gives. If the
tables have `rows` too, the query is run on them.
"""

import json
import sys

from google.protobuf.message import DecodeError
from wasmtime import Config
from zetasql import types
from zetasql.api import TypeFactory, create_table_content
from zetasql.core import ZetaSqlLocalService, wasm_client
from zetasql.core.exceptions import ServerError

KINDS = {"INTEGER": "INT64", "FLOAT": "DOUBLE", "FLOAT64": "DOUBLE", "BOOLEAN": "BOOL"}


def cached_config():
    """It comes as WebAssembly, which takes most of a minute to compile, so the result is kept."""
    config = Config()
    config.cache = True
    return config


def type_of(field):
    if field.get("fields"):
        found = TypeFactory.create_struct_type([(each["name"], type_of(each)) for each in field["fields"]])
    else:
        kind = KINDS.get(field["type"], field["type"])
        found = TypeFactory.create_simple_type(types.TypeKind[f"TYPE_{kind}"])
    return TypeFactory.create_array_type(found) if field.get("mode") == "REPEATED" else found


def catalog_of(tables, language):
    """The service takes rows only for a table whose path is its name alone."""
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    root = types.SimpleCatalog(name="root", builtin_function_options=functions)
    for table in tables:
        columns = [
            types.SimpleColumn(name=field["name"], type=type_of(field), is_pseudo_column="pseudo" in field)
            for field in table["fields"]
        ]
        catalog = root
        for name in table["path"][:-1]:
            if name not in [inner.name for inner in catalog.catalog]:
                catalog.catalog.append(types.SimpleCatalog(name=name))
            (catalog,) = (inner for inner in catalog.catalog if inner.name == name)
        catalog.table.append(types.SimpleTable(name=table["path"][-1], column=columns))
    return root


def answer(request, service, language):
    catalog = catalog_of(request["tables"], language)
    options = types.AnalyzerOptions(language_options=language, default_timezone="UTC")
    rows = {
        table["path"][-1]: create_table_content(table["rows"])
        for table in request["tables"]
        if "rows" in table
    }
    if not rows:
        service.analyze(sql_statement=request["sql"], simple_catalog=catalog, options=options)
        return {}
    result = service.evaluate_query(
        sql=request["sql"], simple_catalog=catalog, options=options, table_content=rows
    )
    found = result.content.to_proto().table_data.row
    return {
        "rows": [
            [cell.ListFields()[0][1] if cell.ListFields() else None for cell in row.cell] for row in found
        ]
    }


def main():
    wasm_client.Config = cached_config
    service = ZetaSqlLocalService.get_instance()
    language = types.LanguageOptions.maximum_features()
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    language.reserved_keywords = ["QUALIFY"]
    for line in sys.stdin:
        try:
            print(json.dumps(answer(json.loads(line), service, language)), flush=True)
        except DecodeError:  # It was analyzed, and the resulting tree is deeper than protobuf reads.
            print("{}", flush=True)
        except ServerError as error:
            print(json.dumps({"error": str(error)}), flush=True)


if __name__ == "__main__":
    main()
