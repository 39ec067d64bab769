"""Differences between groups of views that are matched on the conditions of their photos.

`observations` reduces views to visits, `matching` weights them, `variance` gives the error of a
weighted difference, `tables` turns it into verdicts, and `power` plans further visits.
"""
