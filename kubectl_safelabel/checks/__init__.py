"""Rules that find faulty labels, selectors and names. Pure."""
