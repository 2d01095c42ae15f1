# The script for `dw demo`. A real project needs no such file.
title: "Drug safety: a filter in a join drops matches"
min_airflow: 2
table: fct_coded_events
consumer: signal_model
approver: safety_lead
load_dag: safety_load
build_dag: safety_dbt
delivery_dag: safety_scoring
repair_dag: safety_repair
delivered_file: signal_scores.csv
fault: A new release of the medical dictionary marks some terms as no longer current.
fix: The model's owner takes the filter out of the join.
# The figure that the consumer depends on.
figure: the share of coded events
figure_sql: select printf('%.1f%%', 100 * count(pt_code) / count(*)) from fct_coded_events
