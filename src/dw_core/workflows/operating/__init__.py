"""Setting up a project and looking after it."""
