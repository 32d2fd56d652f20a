"""Where objects are read, rehearsed and written: a cluster, or files."""
