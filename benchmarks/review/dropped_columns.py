"""Take each column out of each model in turn, and compare the review with what then fails on DuckDB.

    python benchmarks/review/dropped_columns.py FOLDER...

Each folder is one that the other benchmark left in `--work`, of a project that is built from seeds.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import duckdb

from dw_core.review.settings import load_for_review
from dw_core.review.side import Side
from dw_core.workflows.reading.review import review


def failing(warehouse: duckdb.DuckDBPyConnection, nodes: list[dict]) -> list[str]:
    """Build empty tables and plan the tests. Gives those that DuckDB refuses."""
    refused = []
    for node in nodes:
        query = f"select * from ({node['compiled_code']}\n) limit 0"
        if node["resource_type"] != "test":
            query = f"create or replace table {node['relation_name']} as {query}"
        try:
            warehouse.execute(query)
        except duckdb.Error:
            refused.append(node["unique_id"])
    return refused


def sql_only(folder: Path) -> dict:
    """The manifest without the readers that DuckDB cannot speak for."""
    manifest = json.loads((folder / "compile.json").read_text())
    manifest |= {"exposures": {}, "semantic_models": {}, "metrics": {}}
    for node in manifest["nodes"].values():
        node["config"] |= dict.fromkeys(("unique_key", "check_cols", "updated_at"))
    return manifest


def try_each_column(folder: Path, answers: Counter) -> None:
    manifest, base, head = sql_only(folder), folder / "whole.json", folder / "dropped.json"
    base.write_text(json.dumps(manifest))
    nodes, graph, warehouse = manifest["nodes"], Side(base, folder).graph, duckdb.connect()
    for node in nodes.values():
        warehouse.execute(f"create schema if not exists {node['schema']}")
        if node["resource_type"] == "seed":
            file = str(folder / node["original_file_path"])
            warehouse.execute(f"create table {node['relation_name']} as from read_csv(?) limit 0", [file])
    for source in manifest["sources"].values():
        warehouse.execute(f"create schema if not exists {source['schema']}")
        for csv in folder.glob(f"**/{source['identifier']}.csv"):
            table = f"{source['schema']}.{source['identifier']}"
            warehouse.execute(f"create table if not exists {table} as from read_csv(?) limit 0", [str(csv)])
    built = [nodes[uid] for uid in graph.in_build_order(nodes) if nodes[uid].get("compiled_code")]
    if refused := failing(warehouse, built):
        sys.exit(f"{refused[0]} does not build on DuckDB. Choose another folder.")

    for model in built:
        uid, table = model["unique_id"], model["relation_name"]
        below = [node for node in built if node["unique_id"] in graph.downstream(uid)]
        if model["resource_type"] != "model" or not below:
            continue
        columns = [f'"{row[0]}"' for row in warehouse.execute(f"describe {table}").fetchall()]
        for column in columns if len(columns) > 1 else ():
            kept = ", ".join(other for other in columns if other != column)
            sql = f"select {kept} from ({model['compiled_code']}\n) as whole"
            edited = {**model, "raw_code": sql, "compiled_code": sql}
            breaks = bool(failing(warehouse, [edited, *below]))
            failing(warehouse, [model, *below])
            head.write_text(json.dumps({**manifest, "nodes": {**nodes, uid: edited}}))
            with load_for_review(None) as project:
                status = review(project, base, head).status
            answers["fails" if breaks else "builds", status] += 1
            if status != ("blocked" if breaks else "clear"):
                print(uid, column, status)


if __name__ == "__main__":
    counts: Counter = Counter()
    for name in sys.argv[1:]:
        try_each_column(Path(name), counts)
    print(dict(counts))
