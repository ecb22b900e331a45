"""The text associated with entities, as an entity by word matrix."""
