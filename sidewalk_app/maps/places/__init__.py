"""Cells, areas and street sides behind one interface, and the layers that they come from."""
