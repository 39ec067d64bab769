"""The public data sets that the shipped weights are trained on, as tables."""
