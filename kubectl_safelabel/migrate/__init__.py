"""`--migrate`. The package `plan` does no I/O, and the modules beside it read, write and wait."""
