"""dw-gate for Prefect. These names are its whole public surface."""

from importlib.util import find_spec

if find_spec("prefect") is None:
    raise ModuleNotFoundError(
        "dw_prefect needs the `prefect` extra. Install dw-gate again with it, for example: "
        'pip install ".[prefect]" in a checkout.',
        name="prefect",
    )

from dw_prefect.checking import dw_check, dw_dbt, dw_publish
from dw_prefect.gating import dw_gate
from dw_prefect.rebuilt import current_rebuild, dbt_runs
from dw_prefect.repairing import dw_repair

__all__ = ["current_rebuild", "dbt_runs", "dw_check", "dw_dbt", "dw_gate", "dw_publish", "dw_repair"]
