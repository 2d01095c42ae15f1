name: payments
version: "1.0.0"
profile: payments

flags:
  send_anonymous_usage_stats: false

models:
  payments:
    staging:
      +materialized: view
    marts:
      +materialized: table
