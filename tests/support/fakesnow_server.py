"""fakesnow's server on the loopback port given, run in fakesnow's own environment.

Connector 5 is stricter than fakesnow's answers, which are put right here: a sign-in lacks two fields, and a
NULL timestamp is not valid Arrow. fakesnow also garbles SUM(DISTINCT ...), which Snowflake documents.
"""

import json
import sys
from importlib import import_module

import pyarrow as pa
import uvicorn
from fakesnow import transforms
from sqlglot import exp
from starlette.responses import JSONResponse
from starlette.routing import Route

server = import_module("fakesnow.server")  # The package has a function of the same name.
to_arrow, cast_argument = server.to_sf, transforms.numeric_agg_implicit_cast


async def sign_in(request):
    answer = json.loads((await server.login_request(request)).body)
    answer["data"] |= {"masterToken": "master", "sessionId": 1}
    return JSONResponse(answer)


def with_valid_nulls(table, row_type):
    encoded = to_arrow(table, row_type)
    for index, field in enumerate(encoded.schema):
        if pa.types.is_timestamp(table.field(index).type):
            parts = [part.fill_null(0) for part in encoded[index].combine_chunks().flatten()]
            nulls = table[index].combine_chunks().is_null()
            column = pa.StructArray.from_arrays(parts, fields=list(field.type), mask=nulls)
            encoded = encoded.set_column(index, field, column)
    return encoded


def cast_unless_distinct(expression):
    return expression if isinstance(expression.args.get("this"), exp.Distinct) else cast_argument(expression)


if __name__ == "__main__":
    transforms.numeric_agg_implicit_cast = cast_unless_distinct
    server.to_sf = with_valid_nulls
    server.app.routes.insert(0, Route("/session/v1/login-request", sign_in, methods=["POST"]))
    uvicorn.run(server.app, host="127.0.0.1", port=int(sys.argv[1]))
