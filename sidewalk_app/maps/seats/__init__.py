"""The shortlist of places where seats may be missing."""
