"""Compare, the impact of a change, and plans for further photos."""
