"""One module for each engine, and the registry that lists them."""
