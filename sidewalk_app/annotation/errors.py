"""The error of a write that is based on outdated state."""

from pipeline.errors import SidewalkError


class ConflictError(SidewalkError):
    """Another request has changed what this one would overwrite. The API answers with 409."""
