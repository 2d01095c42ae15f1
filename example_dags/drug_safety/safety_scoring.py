"""Scores each product and preferred term for a safety signal, but never on held data."""

from pathlib import Path

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task

from dw_airflow import DwGateSensor

HERE = Path(__file__).parent

# In place of a trained model: how much more often a term is reported for a product than for all of them.
SCORES = """
select
    product,
    pt_name,
    count(*) as events,
    round(
        (events / sum(events) over (partition by product))
        / (sum(events) over (partition by pt_name) / sum(events) over ()),
        2
    ) as reporting_ratio
from fct_coded_events
where pt_code is not null
group by product, pt_name
order by reporting_ratio desc, product, pt_name
"""

with DAG("safety_scoring", schedule=None, doc_md=__doc__):

    @task
    def score():
        import duckdb

        with duckdb.connect(HERE / "warehouse.duckdb", read_only=True) as warehouse:
            warehouse.sql(SCORES).write_csv(str(HERE / "signal_scores.csv"))

    gate = DwGateSensor(task_id="gate", name="signal_model", config="dw.yml", retries=2, retry_delay=10)
    gate >> score()
