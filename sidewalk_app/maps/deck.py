"""The deck.gl map, specified with pydeck. The page fills its layers with the API's responses."""

import json
from typing import Any

import numpy as np
import pydeck
from pydeck.types import String

from sidewalk_app.analytics.snapshot import StudySnapshot
from sidewalk_app.maps.legends import SMALL_SAMPLE_SCALE

BASEMAP_URL = "https://tiles.openfreemap.org/styles/positron"
# MapLibre shows no layer until its style has loaded, so it starts on one that needs no network.
_OFFLINE_STYLE = {
    "version": 8,
    "sources": {},
    "layers": [{"id": "plain", "type": "background", "paint": {"background-color": "#eef0ef"}}],
}
# Red, green, blue and optionally alpha, from 0 to 255.
_OUTLINE_COLOR = [29, 35, 41]
_CELL_EDGE_COLOR = [91, 102, 112, 70]
_HIGHLIGHT_COLOR = [11, 20, 28]
_CHOSEN_SIDE_COLOR = [0, 200, 255]


def build_deck_spec() -> dict[str, Any]:
    """Return the map in deck.gl's JSON format. Its layers are empty, and scripts use their ids."""
    deck = pydeck.Deck(
        [
            _build_hexagon_layer(
                "cells",
                get_fill_color="fill",
                get_line_color=_CELL_EDGE_COLOR,
                get_line_width=0.6,
                pickable=True,
            ),
            _build_hexagon_layer(
                "thin", get_fill_color="color", stroked=False, coverage=SMALL_SAMPLE_SCALE
            ),
            _build_layer(
                "ScatterplotLayer",
                "dots",
                get_position=["lon", "lat"],
                get_fill_color="color",
                get_line_color=[*_OUTLINE_COLOR, 150],
                get_line_width=0.6,
                stroked=True,
                get_radius="thin ? 4 : 6",
                radius_units=String("pixels"),
                pickable=True,
            ),
            _build_layer(
                "GeoJsonLayer",
                "areas",
                get_fill_color="properties.fill",
                stroked=False,
                pickable=True,
            ),
            _build_layer(
                "GeoJsonLayer",
                "boundaries",
                filled=False,
                get_line_color=[*_OUTLINE_COLOR, 150],
                get_line_width=1,
            ),
            _build_layer(
                "GeoJsonLayer", "centerlines", get_line_color=_CELL_EDGE_COLOR, get_line_width=1
            ),
            _build_path_layer("side-edges", get_color=_CELL_EDGE_COLOR, get_width="width + 1.4"),
            _build_path_layer("sides", get_color="color", get_width="width", pickable=True),
            _build_path_layer("chosen-side", get_color=_CHOSEN_SIDE_COLOR, get_width="width + 3"),
            _build_layer(
                "GeoJsonLayer",
                "overlays",
                get_fill_color="properties.color",
                get_line_color="geometry.type == 'Point' ? [255, 255, 255] : properties.color",
                get_line_width=1.5,
                get_point_radius=7,
                point_radius_min_pixels=3.5,
                point_radius_max_pixels=7,
                pickable=True,
            ),
            _build_layer(
                "ScatterplotLayer",
                "points",
                get_position="position",
                get_fill_color="color",
                get_line_color=[*_OUTLINE_COLOR, 120],
                get_line_width=0.6,
                stroked=True,
                get_radius=5,
                radius_min_pixels=3.5,
                radius_max_pixels=11,
                pickable=True,
            ),
            _build_hexagon_layer(
                "chosen-cell",
                filled=False,
                get_line_color=_HIGHLIGHT_COLOR,
                get_line_width=3,
                high_precision=True,
            ),
            _build_layer(
                "GeoJsonLayer",
                "chosen-shape",
                filled=False,
                get_line_color=_HIGHLIGHT_COLOR,
                get_line_width=3,
                point_radius_min_pixels=5,
            ),
        ],
        map_provider=None,
        initial_view_state=pydeck.ViewState(latitude=30, longitude=0, zoom=1),
    )
    return json.loads(deck.to_json()) | {"mapProvider": "maplibre", "mapStyle": _OFFLINE_STYLE}


def compute_bounds(snapshot: StudySnapshot) -> list[list[float]] | None:
    """Return `[[west, south], [east, north]]` in degrees, or None if no view has a location.

    `east` exceeds 180 if the box is narrower across the antimeridian.
    """
    is_located = ~np.isnan(snapshot["lat"])
    if not is_located.any():
        return None
    lat = snapshot["lat"][is_located]
    lon = snapshot["lon"][is_located]
    if np.ptp(lon % 360) < np.ptp(lon) - 1:
        lon = lon % 360
    return [[lon.min(), lat.min()], [lon.max(), lat.max()]]


def _build_layer(layer_type: str, layer_id: str, **options: Any) -> pydeck.Layer:
    return pydeck.Layer(layer_type, [], id=layer_id, line_width_units=String("pixels"), **options)


def _build_path_layer(layer_id: str, **options: Any) -> pydeck.Layer:
    return _build_layer(
        "PathLayer", layer_id, get_path="path", width_units=String("pixels"), **options
    )


def _build_hexagon_layer(layer_id: str, **options: Any) -> pydeck.Layer:
    return _build_layer("H3HexagonLayer", layer_id, get_hexagon="hex_id", extruded=False, **options)
