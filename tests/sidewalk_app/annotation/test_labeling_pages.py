"""The labeling and adjudication pages, in Chromium."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from sidewalk_app.annotation.models import Label
from tests.support.labeling_pages import WALKING_KEYS, press_keys, wait_until_saved
from tests.support.marks import write_crowd_photos

pytestmark = pytest.mark.sqlite_only

expect.set_options(timeout=20_000)
STANDING_KEYS = ["1", "3", "2", "1", "1", "3", "8", "Enter", "3", "1"]


@pytest.fixture
def draw_in_browser(analyze, photos, live_server, page):
    """Return a function that draws a benchmark with the page's form, and returns its URL."""
    write_crowd_photos(photos, 6)
    analyze()

    def submit_form(**fields):
        page.goto(f"{live_server.url}/studies/s/validation/")
        for name, value in (fields | {"photos": 100}).items():
            page.fill(f"[name={name}]", str(value))
        page.get_by_role("button", name="Draw").press("Enter")
        page.wait_for_url("**/benchmarks/*/")
        return page.url

    return submit_form


def start_labeling(page, url, name, task="crop"):
    page.context.clear_cookies(name="sidewalk_coder")
    page.goto(f"{url}label/{task}/")
    expect(page.get_by_label("Your name")).to_be_focused()
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    expect(page.locator("#work")).to_be_visible()


def drag_box(page, x, y):
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 30, y + 70)
    page.mouse.up()


def test_two_annotators_then_adjudication_and_scores_by_keyboard(draw_in_browser, page):
    url = draw_in_browser(crops=12, views=0, coders=2, share=100)
    assert len(WALKING_KEYS) <= 10
    for name, standing_indices in (("ana", ()), ("ben", (0, 4, 11))):
        start_labeling(page, url, name)
        for index in range(12):
            press_keys(page, *(STANDING_KEYS if index in standing_indices else WALKING_KEYS))
        expect(page.locator("#finished")).to_be_visible()
    page.get_by_role("link", name="Back to the benchmark").press("Enter")
    page.get_by_role("link", name="Adjudicate").press("Enter")
    for open_count in (3, 2, 1):
        expect(page.locator("main")).to_contain_text(f"{open_count} left")
        expect(page.locator("[name=posture]:checked")).to_be_focused()
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Nothing is left to rule on")
    page.get_by_role("link", name="← Benchmark").press("Enter")
    expect(page.locator("#agreement tr", has_text="Posture")).to_contain_text("75%")
    page.locator("#leaderboard a").press("Enter")
    page.locator(".matrix", has_text="Posture").locator(".wrong a").press("Enter")
    expect(page.locator("#crops a")).to_have_count(3)
    own_labels = pd.read_csv(io.BytesIO(page.request.get(f"{url}files/coders.csv").body()))
    assert own_labels.groupby("coder")["objects"].count().to_dict() == {"ana": 0, "ben": 3}
    assert len(own_labels) == 24


def test_shortcuts_work_with_caps_lock_and_not_in_a_note(draw_in_browser, page):
    start_labeling(page, draw_in_browser(crops=3, views=0, coders=1), "ana")
    press_keys(page, "1", "U", "N")
    page.keyboard.type("zu 1s")
    press_keys(page, "Enter", "2", "Z")
    expect(page.locator("#question h2")).to_have_text("Locomotion")
    press_keys(page, "S", "6", "Z", "2")
    wait_until_saved(page)
    first, second, _ = Label.objects.all()
    assert first.state == "skipped"
    assert first.answers == {"validity": "person", "posture": "unclear"}
    assert first.note == "zu 1s"
    assert second.state == "done"
    assert second.answers == {"validity": "depiction"}


def test_boxes_return_after_a_reload_and_saved_waits_for_the_server(draw_in_browser, page):
    start_labeling(page, draw_in_browser(crops=1, views=1, coders=1), "ana", "view")
    drag_box(page, 500, 450)
    wait_until_saved(page)
    page.route("**/items/*/", lambda route: route.abort())
    drag_box(page, 600, 450)
    expect(page.locator("#saved")).to_contain_text("Not saved")
    assert len(Label.objects.get().answers["people"]) == 11
    page.goto("about:blank")
    page.unroute("**/items/*/")
    page.go_back()
    expect(page.locator("#whole path")).to_have_count(12)

    press_keys(page, "Enter")
    expect(page.locator("#hint")).to_contain_text("what each person does")
    press_keys(page, "x", "Shift+ArrowRight", "g", "3", *["1"] * 9, "Enter")
    expect(page.locator("#finished")).to_be_visible()
    people = Label.objects.get().answers["people"]
    expected = [("g1", "seated")] * 2 + [("", "moving")] * 9
    assert [(person["group"], person["pose"]) for person in people] == expected


def test_a_missing_cookie_prompts_for_the_name_and_the_box_is_saved_once(draw_in_browser, page):
    start_labeling(page, draw_in_browser(crops=1, views=1, coders=1), "ana", "view")
    page.context.clear_cookies(name="sidewalk_coder")
    drag_box(page, 500, 450)
    expect(page.get_by_label("Your name")).to_have_value("ana")
    expect(page.locator("#whole path")).to_have_count(11)
    page.get_by_role("button", name="Start").click()
    wait_until_saved(page)
    assert len(Label.objects.get().answers["people"]) == 11


def test_a_correction_changes_the_map(draw_in_browser, page, live_server):
    page.goto(f"{live_server.url}/studies/s/")
    expect(page.locator("#legend")).to_contain_text("Not validated on this study")
    page.locator(".places button").first.click()
    page.locator("[data-view]").first.click()
    page.get_by_role("button", name="This is wrong").first.click()
    page.locator("[name=validity]").first.select_option("depiction")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.locator("#view-dialog")).to_contain_text(
        re.compile("9 people.*Not counted: depiction.*Corrected", re.S)
    )
    expect(page.locator("#totals")).to_contain_text("59 people")
