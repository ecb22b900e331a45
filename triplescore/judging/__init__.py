"""Ask a language model for its opinions on pairs."""
