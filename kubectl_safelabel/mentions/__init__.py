"""Finding what reads a label key and is no selector. `in_text` and `in_objects` do no I/O."""
