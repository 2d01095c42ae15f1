name: revenue
version: "1.0.0"
profile: revenue

flags:
  send_anonymous_usage_stats: false

models:
  revenue:
    +group: finance_analytics
    staging:
      +materialized: view
    marts:
      +materialized: table
