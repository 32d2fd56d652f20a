"""Who selects what."""
