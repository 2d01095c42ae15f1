"""One use case a file. Each takes a Project and reads top to bottom as its story."""
