"""Planning: turning targets and edits into one change for each object."""
