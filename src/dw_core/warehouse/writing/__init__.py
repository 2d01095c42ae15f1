"""Replacing a published table's rows. Nothing else in dw-gate writes to a warehouse."""
