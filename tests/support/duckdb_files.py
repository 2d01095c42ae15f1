"""Cheap ways for a test to reach a DuckDB file. Starting DuckDB costs ten times as much as a small write."""

import threading
from contextlib import closing, contextmanager

import duckdb

_this_thread = threading.local()


@contextmanager
def opened(path):
    """A connection for writing. The file is attached to a DuckDB that keeps running, and is free after."""
    engine = _attach(path)
    if engine is None:
        with duckdb.connect(path) as connection:
            yield connection
        return
    try:
        with closing(engine.cursor()) as connection:
            yield connection.execute(f'use "{path.stem}"')
    finally:
        engine.execute(f'detach "{path.stem}"')


def _attach(path):
    """None if this process has the file open already, or if DuckDB is too old to notice that."""
    if not hasattr(duckdb, "ResourceInUseException"):
        return None
    if not hasattr(_this_thread, "engine"):
        _this_thread.engine = duckdb.connect(config={"threads": 1})
    literal = duckdb.ConstantExpression(str(path))
    try:
        return _this_thread.engine.execute(f'attach {literal} as "{path.stem}"')
    except duckdb.ResourceInUseException:
        return None


def kept_open(path):
    """Inside the block, each reader's connection joins a DuckDB that is running already."""
    return duckdb.connect(path, read_only=True)
