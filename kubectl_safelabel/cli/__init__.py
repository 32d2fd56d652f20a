"""The command line: parsing the flags, running the chosen mode, and returning an exit code."""
