"""Tests of pipeline.spatial."""
