"""Measures by hour and by period, and the management of a study's own periods."""
