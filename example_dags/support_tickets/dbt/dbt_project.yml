name: support
version: "1.0.0"
profile: support

flags:
  send_anonymous_usage_stats: false

models:
  support:
    +group: support_analytics
    staging:
      +materialized: view
    marts:
      +materialized: table
