"""Incidents and the rules that move them. Pure: no I/O, and the time is passed in."""
