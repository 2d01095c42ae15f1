"""A repeatable sample of a table's rows."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from dw_core.warehouse.measure.scope import Scope, stored_column

_BUCKETS = 1_000_003


def sampled(scope: Scope, values: Sequence[exp.Expr], share: float, by: Sequence[str]) -> exp.Select:
    """Select `values` from about `share` of the rows, chosen by a hash of the columns `by`.

    The same rows give the same sample, so a check that is repeated gives the same verdict.
    """
    query = scope.select(*values)
    engine = scope.warehouse.engine
    if share >= 1:
        return query
    # With a condition, a sample of the table would keep the engine from using an index.
    if scope.where is None and scope.relation.can_be_sampled:
        percent = exp.Literal.number(f"{100 * share:.3g}")
        sample = exp.TableSample(method=exp.var("BERNOULLI"), percent=percent, seed=exp.Literal.number(0))
        query.args["from_"].this.set("sample", sample)
        return query

    row_hash = engine.row_hash([stored_column(name) for name in by])
    if not by or row_hash is None:
        return query
    bucket = exp.Abs(this=exp.Mod(this=row_hash, expression=exp.Literal.number(_BUCKETS)))
    return query.where(bucket < max(1, round(share * _BUCKETS)), copy=False)
