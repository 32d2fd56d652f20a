"""From targets and edits to one change for each object."""
