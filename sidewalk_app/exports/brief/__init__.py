"""The brief for decision makers: two pages, with the full report as an appendix."""
