"""Working out from the objects themselves what is left to do in a migration."""
