"""Videos: reading their metadata, choosing frames along a track, and decoding only those."""
