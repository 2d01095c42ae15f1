"""Running the checks of values: what to ask the warehouse, and what to store of its answers."""
