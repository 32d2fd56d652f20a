"""The flow, from edits and targets to a report."""
