"""Deciding what a plan holds: the steps for each finding, and what to rebuild."""
