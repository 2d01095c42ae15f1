"""Rebuilding a table's past, and replaying it through the rules of live checks."""
