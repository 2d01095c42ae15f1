# The script for `dw demo`. A real project needs no such file.
title: "Support tickets: a lookup misses new keys"
min_airflow: 3
table: fct_open_tickets
consumer: emea_support_ops
approver: support_lead
load_dag: support_load
build_dag: support_dbt
delivery_dag: support_delivery
repair_dag: support_repair
delivered_file: emea_backlog.csv
fault: Support has moved most of EMEA's tickets into two new groups.
fix: The seed's owner gives the two new groups their region.
fill_in: EMEA
# The figure that the consumer would show.
figure: EMEA's backlog
figure_sql: select sum(open_tickets) from backlog_by_region where region = 'EMEA'
