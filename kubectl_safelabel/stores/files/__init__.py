"""The stores that keep objects in files."""
