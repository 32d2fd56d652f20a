"""A cluster as the store."""
