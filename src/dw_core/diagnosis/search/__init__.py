"""Queries that follow a fault upstream. They only read, and all go through one budget.

`search.Search` hands each symptom to one module: `duplicates`, `nulls`, `null_shares`, `schema`, `staleness`,
`segment_moves` or `volume`. Those query the warehouse through `probe.Probe`.
"""
