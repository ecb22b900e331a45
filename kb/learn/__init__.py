"""Learning algorithms over sparse features."""
