"""Street centerlines from OpenStreetMap, split at each junction by OSMnx.

OSMnx runs in a child process, because it replaces `socket.getaddrinfo` for the whole process and
retries a busy server without limit.
"""

import re
import subprocess
import sys
from typing import Any

import h3
import numpy as np
import orjson
import requests
import shapely

from pipeline import config
from pipeline.errors import SidewalkError
from pipeline.subprocesses import build_child_environment, build_module_command

CREDIT = "© OpenStreetMap contributors, ODbL"
ID_COLUMN = "segment_id"
# Streets are fetched for the H3 cells of this resolution, of about 5 km², that hold a view.
REGION_RESOLUTION = 7
MAX_REGION_CELLS = 400
MAX_REGIONS = 25
TIMEOUT_SECONDS = 900
STATUS_TIMEOUT_SECONDS = 30
_HIGHWAY_TYPES = (
    "trunk|primary|secondary|tertiary|unclassified|residential|living_street|pedestrian"
)
_WAY_FILTER = f'["highway"~"^({_HIGHWAY_TYPES})$"]["area"!~"yes"]["tunnel"!~"^yes$"]'
_KEPT_TAGS = ("name", "highway", "lanes", "maxspeed", "osmid")


def fetch_streets(cells: np.ndarray) -> bytes:
    """Return GeoJSON of the streets in `cells`, which are H3 integers at REGION_RESOLUTION.

    Raises SidewalkError if the cells are too many, the server fails, or it has no street there.
    """
    if not len(cells):
        raise SidewalkError("The study has no view with a position, so there is nowhere to look.")
    outline = h3.cells_to_geo([h3.int_to_str(cell) for cell in cells[:MAX_REGION_CELLS].tolist()])
    regions = shapely.convex_hull(shapely.get_parts(shapely.geometry.shape(outline)))
    is_across_antimeridian = any(region.bounds[2] - region.bounds[0] > 180 for region in regions)
    if len(cells) > MAX_REGION_CELLS or len(regions) > MAX_REGIONS or is_across_antimeridian:
        raise SidewalkError(
            f"The study covers more than about {5 * MAX_REGION_CELLS:,} km², more than "
            f"{MAX_REGIONS} separate regions, or the 180th meridian. Add its streets from a file."
        )
    try:
        result = subprocess.run(
            build_module_command(__name__),
            input=shapely.GeometryCollection(list(regions)).wkb,
            capture_output=True,
            env=build_child_environment(),
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        message = f"OpenStreetMap did not answer within {TIMEOUT_SECONDS // 60} minutes."
        raise SidewalkError(f"{message} Try again later.") from error
    if result.returncode:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
        raise SidewalkError(f"OpenStreetMap's streets could not be fetched. {cause}")
    return result.stdout


def _download_streets(regions: list[shapely.Polygon]) -> list[dict[str, Any]]:
    """Return a GeoJSON feature for each segment. Its id is made of the nodes at its ends."""
    import osmnx  # Deferred because only the child process may load it.
    from osmnx._errors import InsufficientResponseError

    osmnx.settings.overpass_url = config.get_overpass_url()
    # By default it asks Google's DNS for the server's address, and caches in the working directory.
    osmnx.settings.doh_url_template = None
    osmnx.settings.use_cache = False
    osmnx.settings.http_user_agent = "Sidewalk (OSMnx)"
    osmnx.settings.requests_kwargs = {"hooks": {"response": _reject_partial_response}}
    # OSMnx would sleep for a minute before it reports a server that cannot be reached.
    requests.get(f"{config.get_overpass_url().rstrip('/')}/status", timeout=STATUS_TIMEOUT_SECONDS)
    features = {}
    for region in regions:
        try:
            graph = osmnx.graph_from_polygon(
                region,
                custom_filter=_WAY_FILTER,
                simplify=False,
                retain_all=True,
                truncate_by_edge=True,
            )
        except InsufficientResponseError as error:
            if "No data elements" not in str(error):
                raise
            continue
        graph = osmnx.simplify_graph(graph, remove_rings=False, edge_attrs_differ=["name"])
        for start, end, key, edge in osmnx.convert.to_undirected(graph).edges(keys=True, data=True):
            segment_id = f"{min(start, end)}-{max(start, end)}" + (f"-{key}" if key else "")
            tags = {name: _format_tag(edge.get(name)) for name in _KEPT_TAGS}
            features[segment_id] = {
                "type": "Feature",
                "geometry": shapely.geometry.mapping(edge["geometry"]),
                "properties": {ID_COLUMN: segment_id, **tags},
            }
    return list(features.values())


def _reject_partial_response(response: requests.Response, **_options: Any) -> None:
    """Overpass reports a query that it cut short in a remark, which OSMnx only logs."""
    if match := re.search(rb'"remark":\s*"(runtime error[^"]*)', response.content[-2000:]):
        raise ValueError(match[1].decode(errors="replace"))


def _format_tag(value: Any) -> str | None:
    """A segment that spans several ways has a list of their values."""
    values = value if isinstance(value, list) else [value]
    return "|".join(sorted(str(item) for item in values if item is not None)) or None


def main() -> None:
    """Read regions as WKB from standard input, and write their streets to standard output."""
    try:
        features = _download_streets(list(shapely.from_wkb(sys.stdin.buffer.read()).geoms))
    except requests.RequestException:
        sys.exit(f"{config.get_overpass_url()} cannot be reached.")
    except ValueError as error:
        sys.exit(f"The server's answer cannot be used: {' '.join(str(error).split())}")
    if not features:
        sys.exit("It has no street where the study's photos are.")
    sys.stdout.buffer.write(orjson.dumps({"type": "FeatureCollection", "features": features}))


if __name__ == "__main__":
    main()
