"""From a failed check to its cause."""
