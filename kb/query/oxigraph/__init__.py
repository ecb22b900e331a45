"""The general engine: any query, on Oxigraph in a child process."""
