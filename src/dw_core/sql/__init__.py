"""Reading and rewriting queries. Knows no connection and no table's history."""
