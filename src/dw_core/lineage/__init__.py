"""Who reads what. Pure: built from nodes that others have loaded."""
