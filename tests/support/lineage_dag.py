"""An Airflow DAG in which Airflow's own SQL operator and dw-gate's work on the same tables."""

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

from dw_airflow import DwCheckOperator, DwPublishOperator
from dw_airflow.compat import DAG

with DAG("lineage", schedule=None):
    (
        SQLExecuteQueryOperator(
            task_id="copy", conn_id="shop", sql="insert into shop.orders_next select * from shop.loaded"
        )
        >> DwPublishOperator(
            task_id="publish", table="shop.orders", warehouse_conn_id="shop", writer_conn_id="shop"
        )
        >> DwCheckOperator(
            task_id="check", table="SHOP.LOADED", checks={"key": ["region"]}, warehouse_conn_id="shop"
        )
    )
