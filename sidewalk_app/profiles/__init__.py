"""Choosing, checking, comparing and tuning the models that a study runs."""
