"""A synthetic city whose true values are known, and a survey of it in sequences of photos.

A seed must keep giving the same study, so the order of the random draws is fixed.
"""

from pipeline.simulation.city import (
    METERS_PER_DEGREE,
    City,
    Redesign,
    build_city,
    build_street_grid,
)
from pipeline.simulation.survey import Survey, draw_views

__all__ = [
    "METERS_PER_DEGREE",
    "City",
    "Redesign",
    "Survey",
    "build_city",
    "build_street_grid",
    "draw_views",
]
