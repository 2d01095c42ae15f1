"""Run by each Python that a test starts."""

import gc
import os
import sys

# With fewer collections, Airflow, Dagster and dbt load faster.
gc.set_threshold(50_000, 20, 100)


def _is_dbt(_python, first="", second="", *_):
    return first.endswith("/bin/dbt") or (first == "-c" and "from dbt.cli.main import" in second)


if os.environ.get("WARM_DBT_PREFIX") == sys.prefix and _is_dbt(*sys.orig_argv):
    import warm_dbt

    warm_dbt.hand_over()
