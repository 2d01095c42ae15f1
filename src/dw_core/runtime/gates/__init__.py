"""Which of the holds on a reader do not concern it."""
