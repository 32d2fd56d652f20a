"""Reaching the API server as the user that kubectl would be."""
