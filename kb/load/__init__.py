"""One reader for each kind of file, and the transaction that commits what they read."""
