"""Review in bulk: a grid of the people with one code, for the study or one place."""
