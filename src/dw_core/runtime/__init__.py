"""What use cases share: the project, its catalog, incidents, checking a table, and alerts."""
