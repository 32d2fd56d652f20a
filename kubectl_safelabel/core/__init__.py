"""The model of labels, plans and reports. It uses only the standard library and does no I/O."""
