# The script for `dw demo`. A real project needs no such file.
title: "Payments: amounts arrive in cents"
min_airflow: 2
table: fct_payments
consumer: ledger_export
approver: finance_lead
load_dag: payments_load
build_dag: payments_dbt
delivery_dag: payments_export
repair_dag: payments_repair
delivered_file: takings.csv
fault: The payment provider has begun to send amounts in cents. No check on amounts is configured.
fix: The model's owner turns the cents back into euros.
# The figure that the consumer would book.
figure: the last day's total in euros
figure_sql: select cast(takings as bigint) from daily_takings order by day desc limit 1
