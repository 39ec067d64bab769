"""A ride, from the Upload page to the map, in a browser."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support import videos
from tests.support.sites import wait_until

pytestmark = pytest.mark.sqlite_only
READ_DOTS_SCRIPT = """async () => {
    const { loadDeckMap } = await import("/static/js/lib/deck-map.js");
    return (await loadDeckMap()).getLayerData("dots").map((dot) => dot.lon);
}"""

# Record the offset of each part that is sent, and never send the part at `stalledOffset`.
WATCH_PARTS_SCRIPT = """(stalledOffset) => {
    const sendRequest = fetch;
    window.offsets = [];
    window.fetch = (url, options) => {
        const offset = options?.method === "PUT" && options.body.get("offset");
        if (offset) offsets.push(offset);
        return offset === stalledOffset ? new Promise(() => {}) : sendRequest(url, options);
    };
}"""


def start_upload(site, page):
    server = site.serve(**site.mark_environment)
    page.set_default_timeout(90_000)
    page.goto(site.url)
    page.get_by_label("Its name").fill("ride")
    page.get_by_role("button", name="Upload photos").dblclick()
    page.wait_for_url("**/upload/")
    return server


def test_a_360_video_is_aligned_analyzed_and_corrected(site, page, photos):
    video = videos.write_panoramic_ride(photos / "ride.mp4", seconds=7)
    # The padding makes the browser send two parts.
    video.write_bytes(video.read_bytes() + bytes(32_000_000))
    fixes = videos.build_ride(60, start_time=videos.START_TIME + timedelta(hours=1))
    server = start_upload(site, page)
    page.evaluate(WATCH_PARTS_SCRIPT, "32000000")
    page.set_input_files("#files", video)
    page.get_by_text("Sent 32 of 33 MB.").wait_for()
    page.reload()
    page.get_by_text("This upload was interrupted.").wait_for()
    page.evaluate(WATCH_PARTS_SCRIPT, "none")
    page.set_input_files("#files", [video, videos.write_gpx(photos / "ride.gpx", fixes)])
    page.get_by_text("The track does not cover the video").wait_for()
    assert page.evaluate("offsets") == ["32000000"]
    page.get_by_text("1 video, 1 track").wait_for()
    page.get_by_label("Hours to add").fill("1")
    page.get_by_text("2 photos will be placed").wait_for()
    with page.expect_response("**/survey/*clock_shift=3610*"):
        page.get_by_label("Seconds to add").fill("10")
    page.wait_for_selector(".maplibregl-canvas")
    wait_until(lambda: any(videos.compute_meters_east(page.evaluate(READ_DOTS_SCRIPT)) > 69), 30)
    page.get_by_role("button", name="Add to the study").click()
    expect(page.locator("#outcomes")).to_contain_text("2 frames.", timeout=90_000)
    page.get_by_text("2 of 2 photos analyzed").wait_for()
    meters = videos.compute_meters_east(
        [row["lon"] for row in site.get_study_json("ride/photos/index/")["results"]]
    )
    assert meters == pytest.approx([50, 70], abs=0.1)
    assert not page.outside

    page.get_by_role("link", name="All photos").click()
    page.get_by_label("ride.mp4#t=0.000").check()
    page.get_by_role("button", name="Exclude").click()
    page.get_by_text("1 photo excluded.").wait_for()
    page.get_by_label("ride.mp4#t=4.000").check()
    page.get_by_role("button", name="Move", exact=True).click()
    page.wait_for_selector("#move form[data-is-bound]")
    page.locator("#map").click(position={"x": 40, "y": 200})
    page.get_by_role("button", name="Move here").click()
    page.get_by_text("1 photo moved.").wait_for()

    with page.expect_response("**/cells/*") as response:
        page.get_by_role("link", name="Map", exact=True).click()
    assert [(cell["views"], cell["people"]) for cell in response.value.json()["cells"]] == [(2, 1)]

    clip = videos.write_gopro_clip(photos / "GH01.MP4", seconds=9)
    cut_clip = videos.write_gopro_clip(photos / "GH02.MP4", seconds=9, start_second=30)
    cut_clip.write_bytes(cut_clip.read_bytes()[:-5000])
    table = photos / "notes.csv"
    table.write_text("file,heading\nGH01.MP4,north\n")
    site.request("POST", "/studies/ride/progress/pause/")
    page.goto(f"{site.url}/studies/ride/upload/")
    page.set_input_files("#files", [clip, cut_clip, table])
    page.locator("#verdict", has_text="'north' is not a number").wait_for()
    table.write_text("file,creator\nGH01.MP4,City\n")
    page.set_input_files("#files", table)
    page.get_by_text("It describes 1 of the 2").wait_for()
    page.get_by_text("GH02.MP4 is cut off").wait_for()
    page.get_by_role("button", name="Add to the study").click()
    page.get_by_text("2 files found: 2 added.").wait_for()
    # The page needs its scripts before the server stops.
    page.wait_for_load_state()
    expect(page.get_by_text("Paused", exact=True)).to_be_visible()
    server.kill()
    page.get_by_text("What this page shows may be out of date.").wait_for()


def test_a_gopro_clip_is_placed_by_its_own_gps(site, page):
    clip = videos.get_gopro_sample("hero5.mp4")
    start_upload(site, page)
    page.set_input_files("#files", clip)
    page.get_by_text("will be placed as shown").wait_for()
    page.get_by_role("button", name="Add to the study").click()
    with page.expect_response("**/cells/*") as response:
        page.get_by_role("link", name="Open the map").click()
    cell = response.value.json()["cells"][0]
    assert (cell["lat"], cell["lon"]) == pytest.approx((33.1265, -117.3273), abs=0.02)
