"""Training the small coder."""
