"""What tables were built from when their checks passed, to tell later what has changed."""
