"""Finding and uploading imagery in a browser."""

import pytest

from tests.support import providers
from tests.support.fetches import build_photo_grid
from tests.support.marks import write_photo

CENTER_MAP_SCRIPT = """async () => {
    const { loadDeckMap } = await import("/static/js/lib/deck-map.js");
    (await loadDeckMap()).map.jumpTo({ center: [2.3522, 48.8626], zoom: 13 });
}"""


@pytest.mark.sqlite_only
def test_a_planner_draws_previews_fetches_and_uploads(site, page, photos):
    morning_photo = providers.ProviderPhoto(99, 300, 300, captured_at="2023-07-09T09:00:00+02:00")
    with providers.Panoramax([*build_photo_grid(12), morning_photo]) as server:
        site.serve(**site.mark_environment, SIDEWALK_PANORAMAX_URL=f"{server.url}/api")
        page.goto(site.url)
        page.get_by_label("Its name").fill("Paris")
        page.get_by_role("button", name="Find imagery").click()
        page.wait_for_selector(".maplibregl-canvas")
        page.evaluate(CENTER_MAP_SCRIPT)
        page.get_by_role("button", name="Draw it").click()
        for x, y in ((500, 150), (820, 150), (820, 700), (500, 700)):
            page.mouse.click(x, y)
            page.wait_for_timeout(400)
        page.get_by_role("button", name="See what exists").click()
        page.get_by_role("button", name="Take all daylight hours").click(timeout=90_000)
        assert not server.downloads
        page.get_by_role("button", name="Fetch 13 photos").click()
        page.get_by_text("Fetched: 13 of 13").wait_for()

    (photos / "where.csv").write_text("File;Latitude;Longitude;Note\na.jpg;48,85;2,35;x\n")
    write_photo(photos / "a.jpg", at=None)
    page.goto(f"{site.url}/studies/Paris/upload/")
    page.set_input_files("#folder", photos)
    page.get_by_text("It describes 1 of the 1 photo.").wait_for()
    page.get_by_role("button", name="Add to the study").click()
    page.get_by_text("1 file found, 1 new.").wait_for(timeout=90_000)
    page.get_by_text("14 of 14 photos analyzed").wait_for(timeout=90_000)
