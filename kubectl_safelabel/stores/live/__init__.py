"""The store that keeps objects in a cluster."""
