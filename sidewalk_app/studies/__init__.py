"""Studies: their storage, ingest, background work and progress."""
