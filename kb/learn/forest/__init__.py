"""A random forest for sparse features."""
