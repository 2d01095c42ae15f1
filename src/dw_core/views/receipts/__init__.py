"""An incident's record as JSON, Markdown or one HTML file."""
