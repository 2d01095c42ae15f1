"""From a diagnosis to a plan: edits to a dbt project, cleanup SQL and the rebuild. No I/O happens here."""
