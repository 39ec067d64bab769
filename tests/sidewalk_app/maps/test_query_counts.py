"""The number of database queries behind each list endpoint and page, so that an N+1 fails."""

import pytest
import shapely
from django.db import connection
from django.test.utils import CaptureQueriesContext

from sidewalk_app.maps.places.services import add_drawn_area
from sidewalk_app.studies.models import Study

# With the snapshot and the drill-down cached, and without accounts.
EXPECTED_QUERY_COUNTS = {
    "/api/studies/s/cells/": 1,
    "/api/studies/s/cells/?layer=passing": 2,
    "/api/studies/s/points/": 1,
    "/api/studies/s/areas/": 2,
    "/api/studies/s/areas/?layer=sdi": 4,
    "/api/studies/s/boundaries/": 2,
    "/api/studies/s/evidence/?limit=1": 7,
    "/api/studies/s/evidence/?limit=50": 7,
    "/api/studies/s/findings/": 11,
    "/api/studies/s/compare/": 2,
    "/api/studies/s/photos/": 3,
    "/api/studies/s/sideviews/": 2,
    "/api/studies/s/persons/": 5,
    "/api/studies/s/groups/": 4,
    "/studies/s/": 3,
    "/studies/s/panels/setup/": 1,
    "/studies/s/findings/": 12,
    "/studies/s/compare/": 7,
    "/studies/s/panels/places/": 7,
    "/studies/s/panels/zone/?area_id={area_id}&limit=20": 13,
    "/studies/s/panels/view/": 8,
}


@pytest.fixture
def area_id(sidewalk):
    """Simulate a study with three areas that cover it, and return the id of one."""
    sidewalk("simulate", "--study", "s", "--views", 200)
    study = Study.objects.get(name="s")
    geometry = shapely.geometry.mapping(shapely.box(-75, 40, -73, 41))
    for name in ("first", "second", "third"):
        (area,) = add_drawn_area(study, name, geometry)
    return area.pk


def count_queries(client, url):
    """Request `url` twice, and count the queries of the second request."""
    client.get(url)
    with CaptureQueriesContext(connection) as queries:
        response = client.get(url)
    assert response.status_code == 200, url
    return len(queries)


def test_query_counts(area_id, client):
    query_counts = {
        url: count_queries(client, url.format(area_id=area_id)) for url in EXPECTED_QUERY_COUNTS
    }
    assert query_counts == EXPECTED_QUERY_COUNTS
