"""`fetch` against each provider on loopback."""

import socket

import pytest
from django.core.management import CommandError
from scipy.spatial.transform import Rotation

from pipeline.imagery.sideviews import DEGREES_PER_PIXEL
from pipeline.imagery.sources import client as provider_client
from sidewalk_app.imagery import runner
from sidewalk_app.imagery.models import Fetch, PhotoDownload
from sidewalk_app.studies.models import Photo
from tests.support import providers
from tests.support.fetches import BOUNDING_BOX, build_photo_grid
from tests.support.marks import MARK_PROFILE, PARIS
from tests.support.providers import TOKEN, ProviderPhoto, encode_jpeg

SERVER_CLASSES = {
    "panoramax": providers.Panoramax,
    "mapillary": providers.Mapillary,
    "lookaround": providers.LookAround,
    "streetside": providers.Streetside,
}
EVENING = "2024-07-09T17:30:00+02:00"


@pytest.fixture
def start_source(start_provider, monkeypatch):
    """A function that serves photos as the named source. The analysis finds painted marks."""
    monkeypatch.setattr("sidewalk_app.studies.analysis.load_profile", lambda **_: MARK_PROFILE)

    def start_server(provider_photos, source="panoramax", **options):
        if source in ("lookaround", "streetside"):
            pytest.importorskip("streetlevel", reason="It needs the streetlevel extra.")
        return start_provider(SERVER_CLASSES[source](provider_photos, **options))

    return start_server


@pytest.fixture
def run_fetch(sidewalk):
    """A function that runs `fetch` for the study `s`, and returns its output."""

    def run_command(*options, source="panoramax", box=BOUNDING_BOX):
        return sidewalk("fetch", "--study", "s", "--source", source, "--bbox", box, *options)

    return run_command


@pytest.mark.parametrize("source", SERVER_CLASSES)
def test_a_marker_is_in_the_expected_view_at_the_expected_bearing(
    source, start_source, run_fetch, sidewalk, table, client
):
    start_source(
        [
            ProviderPhoto(1, width=3840),
            ProviderPhoto(2, 150, captured_at=EVENING, heading=200, yaw=-110, width=3840),
        ],
        source,
    )
    run_fetch("--accept-terms", source=source, box="2.3515,48.856,2.353,48.8585")
    assert set(table("photos")["status"]) == {"pending"}
    sidewalk("analyze", "--study", "s")
    if source == "streetside":
        assert set(table("photos")["period"]) == {"unknown"}
        client.post("/studies/s/clocks/", {"photo": Photo.objects.first().pk, "hours": 0})
    people = table("persons").sort_values("file")
    bearing = people["heading"] + ((people["x1"] + people["x2"]) / 2 - 800) * DEGREES_PER_PIXEL
    assert people["side"].tolist() == ["right", "left"]
    assert (bearing % 360).tolist() == pytest.approx([100, 90], abs=0.7)
    assert people["y2"].tolist() == pytest.approx([496] * 2, abs=10)
    photos = table("photos").sort_values("file")
    assert photos["captured_at"].tolist() == [providers.NOON, EVENING]
    assert photos["period"].tolist() == ["weekday_midday", "weekday_evening"]
    assert photos["lat"].iloc[0] == pytest.approx(PARIS[0], abs=1e-5)
    assert photos[["credit", "license"]].notna().all(axis=None)
    assert photos["license"].iloc[0].split("'")[0] in client.get("/studies/s/panels/zone/").text


@pytest.mark.sqlite_only
def test_a_fetch_of_earlier_dates_takes_the_same_spot_again(start_source, run_fetch):
    times = [f"{day}T12:30:00+02:00" for day in ("2024-07-09", "2023-07-11", "2023-07-04")]
    server = start_source([ProviderPhoto(key, captured_at=time) for key, time in enumerate(times)])
    run_fetch()
    run_fetch("--date-to", "2023-12-31")
    run_fetch("--date-to", "2023-12-31")
    assert server.downloads == ["0", "1"]


def test_mapillarys_rotation_levels_the_horizon(start_source, run_fetch, sidewalk, table):
    # The camera faces north, and is rolled five degrees to the right.
    rotation = Rotation.from_euler("xz", [90, -5], degrees=True).as_rotvec().tolist()
    start_source(
        [
            ProviderPhoto(
                1, heading=0, yaw=90, width=3840, overrides={"computed_rotation": rotation}
            )
        ],
        "mapillary",
    )
    run_fetch(source="mapillary")
    sidewalk("analyze", "--study", "s")
    assert table("persons")["y2"][0] == pytest.approx(400 + (9 + 5) / DEGREES_PER_PIXEL, abs=4)


def test_the_street_direction_comes_from_neighbors_that_are_not_fetched(
    start_source, run_fetch, table
):
    provider_photos = [
        ProviderPhoto(
            index,
            10 * index,
            captured_at=f"2024-07-09T12:30:0{index}+02:00",
            heading=90,
            overrides={"collection": "c"},
        )
        for index in range(5)
    ]
    server = start_source(provider_photos)
    run_fetch()
    assert server.downloads == ["4"]
    assert table("sideviews")["heading"].tolist() == pytest.approx([270, 90])


@pytest.mark.parametrize(
    ("source", "overload_threshold"), [("panoramax", 0), ("mapillary", 99), ("mapillary", 3)]
)
def test_full_boxes_are_split_until_all_arrive_once(
    source, overload_threshold, start_source, run_fetch, table
):
    server = start_source(build_photo_grid(25), source, result_limit=10)
    server.overload_threshold = overload_threshold
    run_fetch(source=source, box="2.3,48.8,2.45,48.9")
    assert len(table("photos")) == 25
    assert len(server.downloads) == 25
    assert len(set(server.downloads)) == 25


def test_only_the_periods_dates_and_kinds_requested_are_fetched(start_source, run_fetch, table):
    server = start_source(
        [
            ProviderPhoto(1),
            ProviderPhoto(2, 50, captured_at="2022-07-11T12:00:00+02:00"),
            ProviderPhoto(3, 50, captured_at=EVENING),
            ProviderPhoto(4, captured_at="2023-07-08T13:00:00+02:00"),  # A Saturday.
            ProviderPhoto(5, captured_at="2024-07-09T09:00:00+02:00"),
            ProviderPhoto(6, 500, is_pano=False),
            ProviderPhoto(7, captured_at="2024-07-09T01:00:00+02:00"),
        ]
    )
    output = run_fetch("--preview")
    assert "weekday_midday: 1 chosen of 2 (2022: 1, 2024: 1)" in output
    assert "about 9 MB" in output
    assert "--periods daylight would take 4" in output
    assert not server.downloads
    run_fetch("--date-from", "2024-01-01")
    assert sorted(server.downloads) == ["1", "3"]
    run_fetch(
        "--date-from", "2020-01-01", "--flat", "--periods", "daylight", "--weekend", "Sun,Mon"
    )
    assert sorted(server.downloads) == ["1", "2", "3", "5", "6"]


def test_missing_fields_are_blank_and_malformed_exif_is_ignored(start_source, run_fetch, table):
    missing_fields = dict.fromkeys(("creator", "compass_angle", "computed_compass_angle"))
    server = start_source(
        [ProviderPhoto(1), ProviderPhoto(2, 200, overrides=missing_fields), ProviderPhoto(3, 400)],
        "mapillary",
    )
    jpeg = encode_jpeg(server.photos["3"].render_image())
    server.faults["3"] = [jpeg[:2] + b"\xff\xe1\x00\x10Exif\0\0II*\0\xff\xff\xff\xff" + jpeg[2:]]
    run_fetch(source="mapillary")
    photos = table("photos").sort_values("file")
    assert photos["heading"].isna().tolist() == [False, True, False]
    assert set(photos["status"]) == {"pending"}
    assert photos["lat"].notna().all()


@pytest.mark.parametrize("source", ["panoramax", "mapillary"])
def test_faults_lose_nothing_and_leave_no_empty_file(
    source, start_source, run_fetch, table, settings
):
    server = start_source(build_photo_grid(7), source)
    jpeg = encode_jpeg(server.photos["1"].render_image())
    server.faults = {
        "1": [(429, b"", {"Retry-After": 0})],
        "2": [(403, b"URL signature expired")],
        "3": [(200, jpeg[:900], {"Content-Length": len(jpeg)})],
        "4": [b"", b""],
        "5": [jpeg[:1500], b"<html>"],
        "6": [(503, b"")] * 3,
    }
    run_fetch("--preview", source=source)
    del server.photos["7"]
    Fetch.objects.update(is_confirmed=True, step="choosing")
    runner.run_fetch(Fetch.objects.get().pk)
    states = dict(PhotoDownload.objects.values_list("key", "state"))
    assert [states[key] for key in "1234567"] == [*["done"] * 3, *["failed"] * 3, "gone"]
    directory = settings.MEDIA_ROOT / "photos" / str(Photo.objects.first().study_id)
    stored_paths = list(directory.rglob("*/*"))
    assert len(stored_paths) == 3
    assert all(path.stat().st_size for path in stored_paths)

    server.requests.clear()
    assert "fetched 3 photos; it has 6" in run_fetch(source=source)
    assert not any(
        "7" in (request.path[-1], request.query.get("ids")) for request in server.requests
    )


def test_an_interrupted_fetch_resumes_and_a_later_one_downloads_only_new_photos(
    start_source, run_fetch, table
):
    server = start_source(build_photo_grid(10))
    server.faults = {str(key): [(429, b"")] * 3 for key in range(5, 11)}
    with pytest.raises(CommandError, match="limits the rate"):
        run_fetch()
    server.faults = {}
    assert 0 < len(table("photos")) <= 4
    run_fetch()
    assert len(table("photos")) == 10
    assert len(server.downloads) == 10
    server.photos |= {
        "11": ProviderPhoto(11, 20, captured_at="2025-07-09T12:30:00+02:00"),
        "12": ProviderPhoto(12, 0, 900),
    }
    run_fetch()
    assert server.downloads[10:] == ["12"]


def test_a_token_is_checked_and_shown_nowhere(start_source, run_fetch, monkeypatch, client, caplog):
    start_source(build_photo_grid(2), "mapillary")
    monkeypatch.setenv("SIDEWALK_MAPILLARY_TOKEN", "MLY|wrong-secret")
    with pytest.raises(CommandError, match="does not accept the token") as error_info:
        run_fetch(source="mapillary")
    visible_text = (
        str(error_info.value) + client.get(f"/studies/s/find/{Fetch.objects.get().pk}/").text
    )
    monkeypatch.setenv("SIDEWALK_MAPILLARY_TOKEN", TOKEN)
    visible_text += (
        run_fetch(source="mapillary") + caplog.text + client.get("/api/studies/s/photos/").text
    )
    assert "secret" not in visible_text + str(
        [*PhotoDownload.objects.values(), *Photo.objects.values()]
    )


def test_links_to_other_private_addresses_are_not_followed(start_source, run_fetch):
    with providers.Panoramax(build_photo_grid(3)) as other_server:
        links = [
            f"{other_server.url}/files/1",
            "file:///photo.jpg",
            f"http://localhost:{other_server.server_port}/",
        ]
        server = start_source(
            [
                *(
                    ProviderPhoto(index, 200 * index, overrides={"href": url})
                    for index, url in enumerate(links)
                ),
                ProviderPhoto(9, 900),
            ]
        )
        server.faults["9"] = [(302, b"", {"Location": links[0]})]
        output = run_fetch()
    assert output.count("private address") == 3
    assert "no web address" in output
    assert not other_server.requests


def test_a_name_that_resolves_to_a_private_address_after_its_check_gets_no_request(
    start_source, run_fetch, monkeypatch
):
    check_host = provider_client._check_public_host
    monkeypatch.setattr(
        provider_client, "_check_public_host", lambda host: host == "localhost" or check_host(host)
    )
    with providers.Panoramax(build_photo_grid(1)) as other_server:
        start_source(
            [
                ProviderPhoto(
                    1, overrides={"href": f"http://localhost:{other_server.server_port}/files/1"}
                )
            ]
        )
        assert socket.gethostbyname("localhost") == "127.0.0.1"
        assert "private address" in run_fetch()
    assert not other_server.requests


def test_the_token_goes_to_its_provider_alone(start_source, run_fetch, monkeypatch):
    monkeypatch.setattr("pipeline.imagery.sources.client._check_public_host", lambda host: None)
    with providers.Mapillary(build_photo_grid(1)) as image_server:
        start_source(
            [ProviderPhoto(1, overrides={"thumb_original_url": f"{image_server.url}/files/1"})],
            "mapillary",
        )
        assert "fetched 1" in run_fetch(source="mapillary")
    assert [request.headers["Authorization"] for request in image_server.requests] == [None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "google"}, "no time of day"),
        ({"source": "mapillary"}, "needs a client token"),
        ({"source": "flickr"}, "no source flickr"),
        ({"box": "-10,40,10,50"}, "the limit is 2,500"),
        ({"box": "1,2,3"}, "four numbers"),
    ],
)
def test_invalid_options_send_no_request_and_create_no_study(
    options, message, start_source, run_fetch, client
):
    server = start_source([])
    with pytest.raises(CommandError, match=message):
        run_fetch(**options)
    assert not server.requests
    assert client.get("/api/studies/").json()["count"] == 0


def test_an_unofficial_source_warns_before_first_use(start_source, run_fetch):
    server = start_source([], "streetside")
    with pytest.raises(CommandError, match=r"unofficial .* terms apply"):
        run_fetch(source="bing")
    assert not server.requests
    run_fetch("--accept-terms", source="bing")
    assert "has 0 photos" in run_fetch(source="bing")
