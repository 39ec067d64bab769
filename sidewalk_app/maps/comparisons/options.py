"""The options that a comparison and an impact share."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from pipeline.measures.hexes import DEFAULT_RESOLUTION
from sidewalk_app.maps.places.selectors import UnitType
from sidewalk_app.maps.unit_types import CELLS, resolve_unit_type


@dataclass(frozen=True, kw_only=True)
class Options:
    """Places are matched as H3 cells at `resolution`. `measure` is the subject of the summary.

    `unit` names the type of the places that get results of their own.
    """

    resolution: int = DEFAULT_RESOLUTION
    measure: str = "sdi"
    unit: str = CELLS

    @property
    def unit_type(self) -> UnitType:
        """The type of places that `unit` and `resolution` select."""
        return resolve_unit_type(self.unit, self.resolution)

    @classmethod
    def from_query(cls, query: Mapping[str, Any]) -> Self:
        """Build options from parsed parameters, ignoring those that are not options."""
        names = [field.name for field in fields(cls)]
        return cls(**{name: query[name] for name in names if name in query})
