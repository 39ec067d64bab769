"""Getting photos into a study: from a provider, or from the browser."""
