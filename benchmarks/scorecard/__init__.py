"""The scorecard of the default profile: `python -m benchmarks.scorecard`."""
