"""The DAGs that carry an incident from its approval to its receipt."""
