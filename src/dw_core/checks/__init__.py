"""Judging measurements. Pure: no I/O, and the time is passed in."""
