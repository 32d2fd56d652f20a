"""The rules that work out what starts or stops selecting an object when its labels change.

The package does no I/O.
"""
