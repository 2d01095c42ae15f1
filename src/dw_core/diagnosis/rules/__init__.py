"""What to look for, and what the measurements mean. Pure: no I/O, and the time is passed in."""
