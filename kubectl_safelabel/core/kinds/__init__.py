"""What is known about each kind: its names, its label fields, and the labels that it propagates."""
