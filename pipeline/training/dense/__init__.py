"""Training the dense head, on two cores. docs/developer/training.md gives the commands."""
