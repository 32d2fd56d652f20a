"""Reading and writing YAML and JSON as kubectl does."""
