"""The queries that measure a table, built once for all engines."""
