"""Queries that follow a fault upstream. They only read, and all go through one budget."""
