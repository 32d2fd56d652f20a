"""Selectors: which fields hold them, and which objects they match."""
