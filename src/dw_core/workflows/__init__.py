"""Use cases, one to a file. Each takes a Project, and none imports another."""
