"""The default method: all evidence, stacked into a distribution over 0-7."""
