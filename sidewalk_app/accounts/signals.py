"""Signals for the apps above `accounts`, which it cannot import."""

from django.dispatch import Signal

# Sent with `user` and `study`, inside the transaction that removes a member or lowers their role.
access_reduced = Signal()
