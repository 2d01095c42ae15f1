"""Planning a migration, comparing its tables, and signing off its waves."""
