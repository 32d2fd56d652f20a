"""The workflow of each mode, which takes targets and edits and fills in a report."""
