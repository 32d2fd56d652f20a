"""The report of a run: its rows, its findings, and the form in which they are saved."""
