"""Writing a plan's changes: edits to dbt's SQL, YAML and seeds, diffs, and cleanup SQL."""
