"""Checking tables, and asking whether they may be read."""
