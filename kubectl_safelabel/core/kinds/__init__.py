"""What is known about each kind: its names, where its labels lie, and what it hands on."""
