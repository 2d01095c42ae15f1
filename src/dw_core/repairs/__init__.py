"""From a cause to a plan and its diff. No I/O happens here."""
