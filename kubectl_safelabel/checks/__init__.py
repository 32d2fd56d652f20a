"""The rules that find invalid labels, selectors and names. The package does no I/O."""
