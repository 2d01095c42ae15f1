"""GitHub's REST API: open a diff as a pull request, and see whether it was merged."""
