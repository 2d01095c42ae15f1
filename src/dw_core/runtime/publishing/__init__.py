"""From a checked candidate to the table that its readers see."""
