"""Proving a move between warehouses: waves from lineage, their parity, and their sign-off."""
