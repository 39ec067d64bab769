"""Database reads for the map, beyond what the snapshot holds."""

from typing import Any

import orjson
import shapely

from sidewalk_app.maps.places.storage import get_areas
from sidewalk_app.studies.models import Study


def get_area_boundaries(study: Study) -> dict[str, Any]:
    """Return the areas as a GeoJSON FeatureCollection, whose geometries only orjson can encode."""
    features = []
    for properties in get_areas(study).table.drop(columns="feature_id").to_dict("records"):
        geometry = orjson.Fragment(shapely.to_geojson(properties.pop("shape")))
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    return {"type": "FeatureCollection", "features": features}
