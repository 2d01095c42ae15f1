name: safety
version: "1.0.0"
profile: safety

flags:
  send_anonymous_usage_stats: false

models:
  safety:
    +group: safety_data
    staging:
      +materialized: view
    marts:
      +materialized: table
