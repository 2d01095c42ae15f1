"""The checks of values: which rows are new, and whether they and the old rows are as usual. Pure."""
