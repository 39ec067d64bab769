"""The area to fetch, from a file, a drawn shape or four numbers."""

from pathlib import Path

import shapely

from pipeline.errors import SourceError


def parse_area_file(data: bytes, name: str) -> shapely.Geometry:
    """Return the union of a file's areas, in degrees. Error messages call the file `name`."""
    # Deferred because GeoPandas is slow to import.
    from pipeline.tables.areas import read_areas

    return shapely.union_all([shape for _, shape in read_areas(data, name)])


def read_area_file(path: Path) -> shapely.Geometry:
    """Return the union of the areas in the file `path`."""
    from pipeline.tables.areas import MAX_BYTES

    try:
        with path.open("rb") as file:
            # One byte more than the limit shows that the file is too large.
            return parse_area_file(file.read(MAX_BYTES + 1), path.name)
    except OSError as error:
        raise SourceError(f"{path} cannot be read: {error.strerror}.") from error


def parse_bounding_box(text: str) -> shapely.Geometry:
    """Parse "west,south,east,north", in degrees. If west > east, it crosses the 180th meridian."""
    try:
        west, south, east, north = map(float, text.split(","))
    except ValueError:
        raise SourceError("A box is four numbers with commas: west,south,east,north.") from None
    if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180 and west != east):
        raise SourceError("A box is west,south,east,north, in degrees of longitude and latitude.")
    if west < east:
        return shapely.box(west, south, east, north)
    return shapely.union(
        shapely.box(west, south, 180, north), shapely.box(-180, south, east, north)
    )
