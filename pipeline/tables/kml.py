"""The placemarks of a KML document. Network links and external entities are never followed."""

import io
import re
from xml.etree.ElementTree import Element

import geopandas
import pandas as pd
import shapely
from defusedxml.ElementTree import iterparse

MAX_DEPTH = 64


def parse_kml(text: str) -> geopandas.GeoDataFrame | None:
    """Return a row for each placemark, or None if `text` is XML of another kind.

    The columns are `name` and the fields of ExtendedData. Raises ValueError or SyntaxError for
    a damaged document.
    """
    records = []
    shapes = []
    depth = 0
    for event, element in iterparse(io.StringIO(text.lstrip()), events=("start", "end")):
        if event == "start":
            # The namespace differs between versions of KML.
            element.tag = element.tag.rpartition("}")[2]
            if depth == 0 and element.tag not in ("kml", "Document", "Folder", "Placemark"):
                return None
            depth += 1
            if depth > MAX_DEPTH:
                raise ValueError(f"its elements are nested more than {MAX_DEPTH} deep.")
            continue
        depth -= 1
        if element.tag == "Placemark":
            records.append(_read_fields(element))
            shapes.append(_read_shape(element))
            element.clear()
    return geopandas.GeoDataFrame(pd.DataFrame(records), geometry=shapes, crs=4326)


def _read_fields(placemark: Element) -> dict[str, str | None]:
    fields = {data.get("name", ""): data.findtext("value") for data in placemark.iter("Data")}
    fields |= {data.get("name", ""): data.text for data in placemark.iter("SimpleData")}
    fields.pop("geometry", None)
    name = placemark.findtext("name") or fields.pop("name", None)
    return {"name": name} | {key: value for key, value in fields.items() if key != "name"}


def _read_shape(placemark: Element) -> shapely.Geometry | None:
    """Return the placemark's polygons, else its lines, else its points."""
    if polygons := [_read_polygon(polygon) for polygon in placemark.iter("Polygon")]:
        return shapely.MultiPolygon(polygons)

    def read_vertex_lists(tag: str) -> list[list[tuple[float, float]]]:
        return [
            _parse_coordinates(part.findtext("coordinates", "")) for part in placemark.iter(tag)
        ]

    if lines := [vertices for vertices in read_vertex_lists("LineString") if len(vertices) > 1]:
        return shapely.MultiLineString(lines)
    if points := [vertices[0] for vertices in read_vertex_lists("Point") if vertices]:
        return shapely.MultiPoint(points)
    return None


def _read_polygon(polygon: Element) -> shapely.Polygon:
    shell = polygon.findtext("outerBoundaryIs/LinearRing/coordinates", "")
    holes = [ring.text or "" for ring in polygon.findall("innerBoundaryIs/LinearRing/coordinates")]
    return shapely.Polygon(_parse_coordinates(shell), [_parse_coordinates(ring) for ring in holes])


def _parse_coordinates(text: str) -> list[tuple[float, float]]:
    """Parse "lon,lat[,altitude]" tuples. Google Earth also accepts spaces beside the commas."""
    tuples = [part.split(",") for part in re.sub(" ?, ?", ",", " ".join(text.split())).split()]
    if any(len(values) not in (2, 3) for values in tuples):
        raise ValueError("a coordinate is not longitude,latitude with an optional altitude.")
    return [(float(values[0]), float(values[1])) for values in tuples]
