"""Labels themselves: their syntax, edits to them, the well-known ones, and who manages them."""
