"""A dw.yml with `warehouses` has one member, a project of its own, for each entry and for the default."""
