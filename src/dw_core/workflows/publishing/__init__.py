"""Publish tables that have passed, and put an earlier version back."""
