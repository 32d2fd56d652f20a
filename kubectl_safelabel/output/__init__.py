"""Showing a report: as a table, as JSON, or as objects."""
