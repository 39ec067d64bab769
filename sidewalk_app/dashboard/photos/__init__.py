"""The list of a study's photos, and the actions on them, as a page and as an API."""
