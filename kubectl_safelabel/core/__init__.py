"""Labels, plans and reports: standard library only, and no I/O."""
