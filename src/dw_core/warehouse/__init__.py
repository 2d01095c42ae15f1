"""Reading the warehouse. Nothing here writes to it."""
