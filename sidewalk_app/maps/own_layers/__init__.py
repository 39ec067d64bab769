"""The pages and endpoints that add, list and analyze the layers of a user."""
