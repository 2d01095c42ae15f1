# The script for `dw demo --dagster`. A real project needs no such file.
title: "Revenue: duplicates reach an incremental model"
job: revenue_build
consumer: board_dashboard
approver: finance_lead
delivered_file: board_report.csv
fault: The billing sync has changed mode, and appended every invoice a second time.
figure: MRR over all months
figure_sql: select sum(mrr) from analytics.fct_mrr
true_figure: in the distinct invoices
true_figure_sql: select sum(amount) from (select distinct id, amount from raw.invoices) as invoices
