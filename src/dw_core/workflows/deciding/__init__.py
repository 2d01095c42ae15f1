"""What people decide, amend and note."""
