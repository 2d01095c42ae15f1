"""Following tables through a rename: seeing one in a manifest, and moving what the store has."""
