"""Find the graph's entities in plain text."""
