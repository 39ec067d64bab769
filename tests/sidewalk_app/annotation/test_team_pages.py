"""A team's journeys through checking, reviewing and labeling, in Chromium with accounts on."""

import html
import re

import pytest
from django.conf import settings as django_settings
from django.utils import timezone
from playwright.sync_api import expect

from sidewalk_app.accounts.models import Invitation, Membership, Role
from sidewalk_app.annotation import selectors
from sidewalk_app.annotation.models import Benchmark, Label
from sidewalk_app.studies.models import Person, Study
from tests.support.accounts import create_user_client, enable_accounts
from tests.support.annotators import ADULT_CODES
from tests.support.labeling_pages import WALKING_KEYS, press_keys, wait_until_saved
from tests.support.marks import write_crowd_photos

pytestmark = pytest.mark.sqlite_only

expect.set_options(timeout=20_000)


class Team:
    """The analyzed study "s" on a site with accounts, and one browser that its members share."""

    def __init__(self, page, site_url):
        self.page = page
        self.site_url = site_url
        self.study = Study.objects.get(name="s")
        self.clients = {
            role.name.lower(): create_user_client(role.name.lower(), self.study, role)
            for role in Role
        }

    def open_page(self, username, path):
        name = django_settings.SESSION_COOKIE_NAME
        value = self.clients[username].cookies[name].value
        self.page.context.add_cookies([{"name": name, "value": value, "url": self.site_url}])
        self.page.goto(self.site_url + path)

    def draw_benchmark(self, study_name="s", **fields):
        form = {"views": 0, "coders": 1} | fields
        return self.clients["admin"].post(f"/studies/{study_name}/validation/draw/", form).url


@pytest.fixture
def create_team(analyze, photos, live_server, page, settings):
    def analyze_and_create_team(photo_count, people):
        write_crowd_photos(photos, photo_count, people)
        analyze()
        enable_accounts(settings)
        page.set_viewport_size({"width": 1366, "height": 657})
        return Team(page, live_server.url)

    return analyze_and_create_team


def drag_in_view(page, start, end):
    """Drag between two points, given in pixels of the editor's view."""
    for point, action in ((start, page.mouse.down), (end, page.mouse.up)):
        position = page.locator("#whole").evaluate(
            "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()",
            point,
        )
        page.mouse.move(position["x"], position["y"])
        action()


def upload_file(page, kind, name, content):
    page.get_by_label("Upload").select_option(kind)
    page.set_input_files("[name=file]", {"name": name, "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Upload").click()


def test_a_quick_check_ends_with_a_corrected_sdi(create_team, page):
    team = create_team(22, people=2)
    team.open_page("analyst", "/studies/s/validation/")
    expect(page.locator("#trust")).to_contain_text("Nobody has checked")
    page.get_by_role("button", name="Start a quick check").click()
    expect(page.get_by_role("button", name="This view is done")).to_be_in_viewport(ratio=1)
    press_keys(page, "s")
    press_keys(page, "s")
    for _ in range(20):
        # The group key follows a pose key, and must apply to the same two people.
        press_keys(page, "Shift+ArrowRight", "3", "g", "Enter")
    page.get_by_role("link", name="See how far to trust this study").click()
    expected = re.compile(
        r"From 20 views checked by hand, this study's SDI is probably 6\.00.*too low\. "
        r"This check does not confirm which places rank highest\. Another 2 views were skipped"
    )
    expect(page.locator("#trust")).to_contain_text(expected)
    map_panel = team.clients["viewer"].get("/studies/s/panels/places/").text
    assert expected.search(html.unescape(map_panel))
    assert not selectors.get_held_out_digests(team.study).exists()


def test_one_key_reviews_a_selection(create_team, page):
    team = create_team(2, people=3)
    page.clock.install()
    team.open_page("analyst", "/studies/s/review/?dimension=posture&value=walking")
    tiles = page.locator("#grid [data-loaded]")
    expect(tiles).to_have_count(6)
    stale_page = page.context.new_page()
    stale_page.goto(page.url)
    expect(stale_page.locator("#grid [data-loaded]")).to_have_count(6)
    page.route("**/reviews/", lambda _: None, times=1)
    tiles.nth(1).click()
    tiles.nth(3).click(modifiers=["Shift"])
    page.keyboard.press("6")
    expect(page.locator("#saved")).to_have_text("Saving…")
    page.clock.fast_forward(30_000)
    expect(page.locator("#problem")).to_contain_text("3 people may not be saved")
    expect(tiles).to_have_count(6)
    page.keyboard.press("6")
    expect(page.locator("#saved")).to_have_text("Saved for 3 people: sitting")
    stale_page.keyboard.press("a")
    stale_page.keyboard.press("Enter")
    expect(stale_page.locator("#problem")).to_contain_text("has changed since the page was loaded")
    page.keyboard.press("x")
    page.keyboard.press("z")
    expect(page.locator("#saved")).to_have_text("Undone")
    expect(tiles).to_have_count(3)
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect(page.locator("#finished")).to_be_visible()
    postures = Person.objects.order_by("posture").values_list("posture", flat=True)
    assert list(postures) == ["sitting"] * 3 + ["walking"] * 3


def test_a_view_is_fixed_on_the_map_and_hidden_from_its_annotator(create_team, page):
    team = create_team(1, people=4)
    view_id = team.study.sideviews.get().pk
    team.open_page("analyst", f"/studies/s/?view={view_id}")
    dialog = page.locator("#view-dialog")
    dialog.locator(".person[data-person='4'] rect").click()
    expect(dialog.locator(".person-crop")).to_be_in_viewport()
    expect(dialog.locator("tr.selected th")).to_have_text("4")
    page.get_by_role("button", name="Fix this view").click()
    expect(page.locator("#whole .selected")).to_have_count(1)
    drag_in_view(page, (206, 120), (306, 120))
    page.keyboard.press("d")
    page.keyboard.press("z")
    drag_in_view(page, (500, 200), (540, 280))
    for key in ("3", "Escape", "Enter"):
        page.keyboard.press(key)
    expect(dialog.locator(".badge", has_text="Corrected")).to_have_count(2)
    rows = team.clients["analyst"].get("/api/studies/s/persons/").json()["results"]
    changes = [(round(row["x1"]), row["posture"], row["corrected_by"]) for row in rows[3:]]
    assert changes == [(294, "walking", "analyst"), (500, "sitting", "analyst")]
    page.get_by_role("button", name="Undo the last change").click()
    expect(dialog.locator("tr[data-person]")).to_have_count(4)

    benchmark_url = team.draw_benchmark(crops=1)
    team.open_page("annotator", f"/studies/s/?view={view_id}")
    expect(page.locator("#blinding")).to_be_visible()
    expect(page.get_by_role("link", name="Findings")).to_have_count(0)
    page.get_by_role("button", name="Stop labeling and see the results").click()
    expect(page.get_by_role("link", name="Findings")).to_be_visible()

    team.clients["analyst"].post(f"/api{benchmark_url}queue/crop/")
    Study.objects.update(weights=b"refit")
    team.open_page("analyst", f"/studies/s/?view={view_id}")
    expect(dialog).to_contain_text("answers for it stay hidden")
    expect(dialog.locator("[data-person]")).to_have_count(0)
    expect(page.locator("#refit-in-use")).to_be_visible()
    (view,) = team.clients["analyst"].get("/api/studies/s/evidence/").json()["results"]
    assert view["sdi"] is None


def test_a_lead_draws_stops_labeling_and_deletes(create_team, page):
    team = create_team(4, people=2)
    team.open_page("analyst", "/studies/s/validation/")
    form = page.locator("form[action$='draw/']").evaluate(
        "(form) => Object.fromEntries(new FormData(form))"
    )
    team.clients["analyst"].post("/studies/s/validation/draw/", form)
    page.get_by_role("button", name="Draw").click()
    page.get_by_role("link", name="Label crops").click()
    expect(page.locator("#work")).to_be_visible()
    url = selectors.get_benchmarks(team.study).get().get_absolute_url()
    assert len(set(selectors.get_held_out_digests(team.study))) == 2
    assert "Leaderboard" in team.clients["analyst"].get(url).text

    press_keys(page, *WALKING_KEYS)
    wait_until_saved(page)
    page.get_by_role("link", name="← Benchmark").click()
    page.get_by_role("button", name="Stop labeling and see the results").click()
    expect(page.locator("#leaderboard")).to_be_visible()
    exported_labels = team.clients["analyst"].get(f"{url}files/labels.csv").content
    upload_file(page, "labels", "labels.csv", exported_labels)
    expect(page.locator("main")).to_contain_text("Left out, as this benchmark's own labels: 1")
    expect(page.locator("#annotators th")).to_have_text(["analyst"])
    upload_file(page, "boxes", "a.json", b"a,b")
    expect(page.locator(".errorlist")).to_have_text(
        "a.json is not COCO JSON: it cannot be read as JSON."
    )

    scores_url = f"{url}runs/{Benchmark.objects.get(is_pool=False).runs.get().pk}/"
    for path in ("/studies/s/progress/", "/studies/s/validation/", url, scores_url):
        team.open_page("viewer", path)
        for link in page.locator("main a:visible").evaluate_all("(all) => all.map((a) => a.href)"):
            assert page.request.get(link).status == 200, link
    expect(page.locator("h1")).to_have_text("Scores")

    team.open_page("analyst", url)
    page.get_by_role("link", name="Delete their labels").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("main")).to_contain_text("0 of 5 labels")
    page.get_by_role("link", name="Delete Benchmark 1").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("main")).to_contain_text("Benchmark 1 is deleted")
    assert not selectors.get_held_out_digests(team.study).exists()


def test_labeling_survives_failures_a_second_tab_and_a_reload(create_team, page):
    team = create_team(1, people=3)
    page.clock.install()
    page.route("**/crop.jpg", lambda route: route.abort())
    team.open_page("annotator", f"{team.draw_benchmark(crops=3)}label/crop/")
    expect(page.locator("#image-status")).to_contain_text("did not load")
    page.keyboard.press("2")
    page.unroute("**/crop.jpg")
    page.clock.fast_forward(2000)
    expect(page.locator("#work")).to_be_visible()
    assert not Label.objects.exclude(answers={}).exists()
    stale_page = page.context.new_page()
    stale_page.goto(page.url)
    expect(stale_page.locator("#work")).to_be_visible()

    held_routes = []
    page.route("**/items/*/", lambda route: held_routes.append(route), times=1)
    press_keys(page, "1")
    page.clock.fast_forward(5000)
    expect(page.locator("#saved")).to_contain_text("Not saved yet")
    held_routes[0].continue_()
    wait_until_saved(page)
    for keys in (["1"], ["1"], ["1"], ["1"], ["3"], ["8", "Enter"], ["1"]):
        expect(page.locator("#question button").last).to_be_in_viewport(ratio=1)
        press_keys(page, *keys)
    page.get_by_role("button", name="objects: phone").click()
    expect(page.locator("#question [aria-pressed=true]")).to_contain_text("phone")
    page.route("**/queue/crop/", lambda route: route.abort(), times=1)
    press_keys(page, "Enter", "1")
    expect(page.locator("#queue-status")).to_be_visible()
    page.clock.fast_forward(2000)
    expect(page.locator("#counts")).to_have_text("1 done, 2 left")
    expect(page.locator("#queue-status")).to_be_hidden()
    wait_until_saved(page)

    press_keys(stale_page, "1")
    expect(stale_page.locator("#rejection")).to_contain_text("in another tab")
    expect(stale_page.locator("#saved")).to_have_text("Not saved")
    assert Label.objects.get(state="done").answers == ADULT_CODES | {"objects": "phone"}

    page.get_by_role("link", name="Your labels").click()
    page.get_by_role("link", name="Walking").click()
    page.get_by_role("button", name="posture: walking").click()
    press_keys(page, "2")
    expect(page.get_by_role("link", name="Running")).to_be_visible()


def test_labeling_survives_a_rename_an_expired_hold_and_a_removal(create_team, page, analyze):
    team = create_team(1, people=3)
    analyze(study="other")
    for membership in team.study.memberships.all():
        Study.objects.get(name="other").memberships.create(
            user=membership.user, role=membership.role
        )
    benchmark_url = team.draw_benchmark(crops=3)
    team.open_page("annotator", f"{benchmark_url}label/crop/")
    press_keys(page, "1")
    wait_until_saved(page)
    # The half-answered item passes to the analyst, who then leaves it too.
    Label.objects.update(updated_at=timezone.now() - selectors.ASSIGNMENT_TIMEOUT)
    assert len(team.clients["analyst"].post(f"/api{benchmark_url}queue/crop/").json()["items"]) == 3
    press_keys(page, "1")
    expect(page.locator("#rejection")).to_contain_text("passed to another annotator")
    expect(page.locator("#finished")).to_be_visible()
    Label.objects.update(updated_at=timezone.now() - selectors.ASSIGNMENT_TIMEOUT)
    page.reload()
    expect(page.locator("#work")).to_be_visible()

    Study.objects.filter(name="s").update(name="New name")
    press_keys(page, *WALKING_KEYS)
    expect(page.locator("#counts")).to_have_text("1 done, 2 left")
    expect(page).to_have_url(re.compile("/studies/New%20name/"))

    removal = {"action": "remove", "id": team.study.memberships.get(role=Role.ANNOTATOR).pk}
    team.clients["admin"].post("/studies/New name/members/", removal)
    assert not Label.objects.filter(annotator="annotator", state="open").exists()
    press_keys(page, "2")
    expect(page.locator("#closed")).to_be_visible()
    expect(page.locator("#work")).to_be_hidden()
    team.open_page("annotator", f"{team.draw_benchmark('other', crops=1)}label/crop/")
    press_keys(page, "2")
    expect(page.locator("#finished")).to_be_visible()
    studies = Label.objects.filter(state="done").values_list("item__benchmark__study__name")
    assert list(studies) == [("New name",), ("other",)]


def test_an_admin_invites_once_resets_a_password_and_confirms_a_removal(create_team, page):
    team = create_team(1, people=1)
    team.open_page("admin", "/studies/s/members/")
    page.get_by_role("button", name="Make a link").click()
    expect(page.locator("#link")).to_be_visible()
    page.reload()
    expect(page.locator("#link")).to_have_count(0)
    assert Invitation.objects.count() == 1

    row = page.locator("tr", has=page.locator("th", has_text=re.compile("^viewer$")))
    row.get_by_role("button", name="Make a reset link").click()
    link = page.locator("#link").inner_text()
    assert page.request.get(link).status == 200
    # The link would now give this admin access to a study that is not theirs.
    viewer = Membership.objects.get(role=Role.VIEWER).user
    Study.objects.create(name="other").memberships.create(user=viewer, role=Role.VIEWER)
    assert page.request.get(link).status == 404
    row.get_by_role("button", name="Make a reset link").click()
    expect(page.locator(".errorlist")).to_contain_text("only a site admin")

    row.get_by_role("button", name="Remove", exact=True).click()
    assert team.study.memberships.count() == 4
    page.get_by_role("button", name="Remove them").click()
    expect(page.locator("main")).to_contain_text("viewer is removed")
