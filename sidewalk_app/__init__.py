"""The Sidewalk site, its commands and its background work."""
