"""The fast engine: it plans a chain of edges, and runs it for all rows at once."""
