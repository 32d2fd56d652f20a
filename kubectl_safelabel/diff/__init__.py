"""`--diff`. The module `applying` does no I/O, and the others read the two versions and compare them."""
