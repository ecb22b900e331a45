"""The graph that the sources add up to: in Oxigraph, as integers, and by name."""
