"""Reviewing a change to a dbt project before it merges: what differs, what breaks, and whom it reaches."""
