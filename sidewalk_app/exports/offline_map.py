"""An interactive map as one HTML file, which needs neither Sidewalk nor a network."""

import posixpath
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pydeck
import shapely
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from pydeck.types import String

from pipeline.errors import SidewalkError
from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.annotation.trust import describe_trust
from sidewalk_app.core.rest import serialize_json
from sidewalk_app.maps import deck, evidence, layers, static_map
from sidewalk_app.maps.map_frame import MapFrame, shift_toward
from sidewalk_app.maps.parameters import filter_area_file
from sidewalk_app.maps.places.segments import SEGMENTS, SIDE_OFFSET_METERS
from sidewalk_app.maps.places.selectors import UnitType, get_places, label_places
from sidewalk_app.maps.places.storage import get_areas, get_streets
from sidewalk_app.maps.places.tables import build_place_table
from sidewalk_app.maps.report import build_data_url
from sidewalk_app.maps.unit_types import describe_unit_type

# Every file has these layers, after the one that the user chose.
STANDARD_LAYERS = (
    "sdi",
    "count",
    "decoupling",
    "walking_count",
    "standing_count",
    "sitting_count",
    "cycling_count",
    "in_group_share",
    "coverage",
)
ENTRY_MODULE = "entries/offline-map.js"
STYLESHEETS = ("css/base.css", "css/map.css", "css/offline-map.css")
COORDINATE_DECIMALS = 6
VALUE_DECIMALS = 4
RANKED_PLACE_COUNT = 5
_IMPORT_PATTERN = re.compile(r'(?<=from ")\.[^"]+(?=";)')


def render_offline_map(
    selection: Selection, unit_type: UnitType, first_layer: str, area_file: str = ""
) -> str:
    """Return the map of places of `unit_type`. It holds their measures, and no photo or person."""
    study = selection.study
    streets = get_streets(study)
    setup = _build_setup(selection, unit_type, first_layer, area_file)
    context = {
        "study": study,
        "filters": selection.filters,
        "totals": selection.compute_totals(),
        "kinds": selection.describe_kinds(),
        "unit_title": describe_unit_type(unit_type),
        "trust": describe_trust(study),
        "street_credit": streets.credit if streets else "",
        "version": version("sidewalk"),
        # The round trip converts NumPy's numbers, which `json_script` cannot encode.
        "setup": orjson.loads(serialize_json(setup)),
        "styles": "".join(_read_static_file(name) for name in STYLESHEETS),
        "deck_script": _read_static_file("pydeck/index.js"),
        "import_map": orjson.dumps({"imports": _embed_modules(ENTRY_MODULE)}).decode(),
        "entry_module": ENTRY_MODULE,
    }
    return render_to_string("exports/offline_map.html", context)


def _build_setup(
    selection: Selection, unit_type: UnitType, first_layer: str, area_file: str
) -> dict[str, Any]:
    study = selection.study
    places = get_places(selection, unit_type)
    table = build_place_table(selection, places, intervals=True)
    if area_file:
        table = filter_area_file(table, {"area_file": area_file})
    table = table[table["views"] > 0]
    if table.empty:
        raise SidewalkError(f"No {places.noun} has an analyzed view that passes the filters.")
    indices = table.index.to_numpy()
    shapes = places.get_shapes(indices)
    frame = MapFrame.from_positions(shapely.get_coordinates(shapes), aspect=1)
    if unit_type == SEGMENTS:
        anchors = frame.project(table[["lon", "lat"]].to_numpy())
        sides = shift_toward(frame.project_shapes(shapes), anchors, SIDE_OFFSET_METERS)
        shapes = shapely.transform(sides, frame.unproject)
    streets = get_streets(study)
    area_outlines = shapely.boundary(get_areas(study).table["shape"].to_numpy(object))
    rankings = evidence.rank_places(study, places, table, RANKED_PLACE_COUNT)
    row_by_id = dict(zip(places.ids[indices], range(len(indices)), strict=True))
    return {
        "deck": _build_deck_spec(unit_type),
        "bounds": deck.compute_bounds(selection.snapshot),
        "minVisitCount": SMALL_SAMPLE_VISITS,
        "places": {
            "geometry": _encode_geometries(shapes),
            "size": shapely.area(shapes),
            "name": label_places(study, places, indices),
            **{name: table[name].tolist() for name in ("views", "people")},
            **{name: table[name].round(COORDINATE_DECIMALS).tolist() for name in ("lat", "lon")},
        },
        "rankings": {
            key: [row_by_id[row["place_id"]] for row in rows] for key, rows in rankings.items()
        },
        "layers": [
            _encode_layer(selection, unit_type, layer, indices)
            for layer in dict.fromkeys([first_layer, *STANDARD_LAYERS])
        ],
        "streets": _encode_surroundings(streets.shapes, frame) if streets else [],
        "outlines": _encode_surroundings(area_outlines, frame),
    }


def _build_deck_spec(unit_type: UnitType) -> dict[str, Any]:
    """Return the site's map with layers of its own, which the scripts fill by their ids."""
    pixels = String("pixels")
    line_options = {"filled": False, "line_width_units": pixels}
    options_by_id: dict[str, dict[str, Any]] = {
        "places": {
            "get_fill_color": "properties.color",
            "get_line_color": "properties.lineColor",
            "get_line_width": SIDE_OFFSET_METERS,
            "line_width_min_pixels": 2,
            "pickable": True,
        },
        "streets": line_options | {"get_line_color": [91, 102, 112, 110], "get_line_width": 0.6},
        "outlines": line_options | {"get_line_color": [29, 35, 41, 150], "get_line_width": 1},
        "chosen-shape": line_options | {"get_line_color": [11, 20, 28], "get_line_width": 3},
    }
    layer_ids = list(options_by_id)
    if unit_type == SEGMENTS:
        # The outline of a block runs along its street, and must not hide the color of that side.
        layer_ids = ["streets", "outlines", "places", "chosen-shape"]
    deck_layers = [
        pydeck.Layer("GeoJsonLayer", [], id=layer_id, **options_by_id[layer_id])
        for layer_id in layer_ids
    ]
    dot_layer = pydeck.Layer(
        "ScatterplotLayer",
        [],
        id="dots",
        get_position=["lon", "lat"],
        get_fill_color="color",
        get_radius=6,
        radius_units=pixels,
        stroked=True,
        line_width_min_pixels=0.6,
        pickable=True,
    )
    layer_specs = [orjson.loads(layer.to_json()) for layer in (*deck_layers, dot_layer)]
    return deck.build_deck_spec() | {"layers": layer_specs}


def _encode_layer(
    selection: Selection, unit_type: UnitType, layer: str, indices: np.ndarray
) -> dict[str, Any]:
    """Return the layer's `legend`, `palette`, and `columns` for the places at `indices`."""
    data = layers.build_place_layer(selection, unit_type, layer)
    rows = data.rows.loc[indices, ["value", "low", "high", "basis", "thin", "shade"]]
    columns = {name: column.tolist() for name, column in rows.round(VALUE_DECIMALS).items()}
    palette = (static_map.build_palette(data.legend) * 255).round().astype(int).tolist()
    return {"legend": data.legend, "palette": palette, "columns": columns}


def _encode_surroundings(shapes: np.ndarray, frame: MapFrame) -> list[orjson.Fragment]:
    return _encode_geometries(shapes[shapely.intersects(frame.box, frame.project_shapes(shapes))])


def _encode_geometries(shapes: np.ndarray) -> list[orjson.Fragment]:
    rounded_shapes = shapely.transform(shapes, lambda points: points.round(COORDINATE_DECIMALS))
    return [orjson.Fragment(text) for text in shapely.to_geojson(rounded_shapes)]


def _read_static_file(name: str) -> str:
    return Path(str(finders.find(name))).read_text(encoding="utf-8")


def _embed_modules(entry_name: str) -> dict[str, str]:
    """Return a data URL for a module of static/js and for each that it imports, by its path there.

    A data URL has no base for a relative import, so each import is rewritten to such a path.
    """
    urls: dict[str, str] = {}
    pending_names = [entry_name]
    while pending_names:
        name = pending_names.pop()
        source = _read_static_file(f"js/{name}")
        for specifier in _IMPORT_PATTERN.findall(source):
            imported_name = posixpath.normpath(posixpath.join(posixpath.dirname(name), specifier))
            source = source.replace(f'from "{specifier}"', f'from "{imported_name}"')
            if imported_name not in urls:
                pending_names.append(imported_name)
        urls[name] = build_data_url(source.encode(), "text/javascript")
    return urls
