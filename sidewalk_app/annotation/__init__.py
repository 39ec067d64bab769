"""Benchmarks, blind labeling, scores, learning and corrected estimates."""
