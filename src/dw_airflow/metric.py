"""A TaskFlow task whose return value is recorded as a metric."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import dw_core
from dw_airflow.check import conclude
from dw_airflow.compat import Context
from dw_airflow.compat.tasks import python_task_parts
from dw_airflow.hook import PROJECT_FIELDS, UsesProject, task_errors
from dw_airflow.links import IncidentLink
from dw_airflow.openlineage import ReportsLineage, note_lineage
from dw_airflow.run_conf import time_and_window

if TYPE_CHECKING:
    from airflow.sdk import BaseOperator as PythonTask

    task_decorator_factory: Any
else:
    PythonTask, task_decorator_factory = python_task_parts()


class MetricOperator(UsesProject, ReportsLineage, PythonTask):
    """The operator behind ``@task.dw_metric``: it calls the function, then records what that returned."""

    custom_operator_name = "@task.dw_metric"
    template_fields: Sequence[str] = ("table", "metric", *PROJECT_FIELDS, *PythonTask.template_fields)
    operator_extra_links = (IncidentLink(),)
    ui_color = "#dcefe4"

    def __init__(
        self,
        *,
        table: str,
        metric: str | None = None,
        config: str | os.PathLike[str] | None = None,
        store_conn_id: str | None = None,
        warehouse_conn_id: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.table = table
        self.metric = metric or kwargs["python_callable"].__name__
        self.use_project(config, store_conn_id, warehouse_conn_id)

    def execute(self, context: Context) -> dict[str, Any]:
        value = super().execute(context)
        at, window = time_and_window(context["dag_run"])
        with task_errors(), self.hook.project() as project:
            report = dw_core.record(project, self.table, self.metric, value, at=at, window=window)
            note_lineage(self, project, [report])
            return conclude(self, context, project, report)


def dw_metric(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    """Like ``@task``, and judges the number that the function returns against its own history.

    :param python_callable: The function, when the decorator is not given it by ``@``.
    :param table: The table that the number describes, and that is held if it breaks.
    :param metric: The metric's name. The default is the function's.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    """
    return task_decorator_factory(
        python_callable, multiple_outputs=False, decorated_operator_class=MetricOperator, **kwargs
    )
