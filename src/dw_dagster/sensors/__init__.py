"""The sensors: one carries out repairs, the other catches up on held work."""
