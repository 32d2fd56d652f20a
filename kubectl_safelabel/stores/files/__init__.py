"""Files as the store."""
