"""Accounts, roles, request limits, and the escaping of users' text."""

import base64
import io
import re
import subprocess
import sys
import uuid
from pathlib import Path

import numpy as np
import pytest
from django.test import Client
from django.urls import get_resolver, reverse
from PIL import Image

from sidewalk_app.accounts.models import Invitation, Membership, Role
from sidewalk_app.annotation.models import Item, Label, Run
from sidewalk_app.studies.models import Sideview, Study
from tests.support.accounts import PASSWORD, create_user_client, enable_accounts
from tests.support.annotators import ADULT_CODES
from tests.support.marks import PARIS, write_crowd_photos, write_photo

LEVELS = ["anonymous", "outsider", "viewer", "annotator", "analyst", "admin", "site admin"]
# The lowest level that may GET and the lowest that may POST, with the names of the URLs. It
# repeats the product's table on purpose, so that a change of access has to be made twice.
EXPECTED_LEVELS = {
    ("anonymous", "anonymous"): "health login invitation",
    (
        "outsider",
        "outsider",
    ): "studies account logout schema api-docs api-benchmark-study",
    ("outsider", "admin"): "api-studies",
    ("viewer", "analyst"): """brief map findings compare progress places-panel zone-panel view-panel
        map-setup scatter-plot activities-panel
        view-image validation benchmark api-study api-cells api-cell api-points api-evidence
        api-places
        api-areas api-area api-boundaries api-findings api-compare
        impact api-impact compare-export impact-export api-benchmark run
        times api-hours api-periods api-period api-segments api-segment
        seats api-seats layers layer-features layer-groups layer-counts api-layers api-layer-shapes
        api-layer-features api-layer-groups api-layer-counts""",
    ("annotator", "annotator"): "label queue item item-image own-labels participate",
    ("analyst", "analyst"): """export api-photos api-sideviews api-persons api-groups act control
        review api-review api-reviews api-scene api-undo view-crop benchmark-delete
        api-correction adjudicate benchmark-add benchmark-file clocks models find coverage upload
        api-upload api-upload-survey photo-list photo-thumbnail api-photo-index api-photo-actions
        job api-job""",
    ("admin", "admin"): "settings members create simulate",
    ("site admin", "site admin"): "status",
}
MEMBERS_URL = "/studies/s/members/"
PERSONS_URL = "/api/studies/s/persons/"
AREAS_URL = "/api/studies/s/areas/"
HTML_PAYLOAD = "<img src=x onerror=window.ran=1><script>window.ran=1"


@pytest.fixture
def create_client(analyze, photos, client, settings):
    """A function that returns a client at one of LEVELS, for an analyzed study with a benchmark."""
    write_crowd_photos(photos, 2)
    analyze()
    client.post("/studies/s/validation/draw/", {"crops": 2, "views": 0, "coders": 1})
    enable_accounts(settings)

    def create_level_client(level, **options):
        if level == "anonymous":
            return Client(**options)
        if level.upper() not in Role.names:
            return create_user_client(level, is_superuser=level == "site admin", **options)
        study = Study.objects.get(name="s")
        return create_user_client(level, study, Role[level.upper()], **options)

    return create_level_client


def iterate_url_names(patterns):
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from iterate_url_names(pattern.url_patterns)
        else:
            yield pattern.name


def build_example_urls():
    """Return a URL in the study "s" for each URL name."""
    item = Item.objects.first()
    arguments = {
        "area_id": 1,
        "batch": "0" * 32,
        "benchmark": item.benchmark_id,
        "fetch_id": 1,
        "file": "labels.csv",
        "hex_id": "891fb466257ffff",
        "item": item.pk,
        "job_id": 1,
        "photo_id": Sideview.objects.first().photo_id,
        "kind": "crop",
        "name": "s",
        "run": Run.objects.get().pk,
        "period_name": "x",
        "secret": "x",
        "segment_id": "1",
        "side": "east",
        "sideview_pk": Sideview.objects.first().pk,
        "task": "crop",
        "token": uuid.uuid4(),
        "view": Sideview.objects.first().pk,
    }
    resolver = get_resolver()
    urls = {}
    for name in iterate_url_names(resolver.url_patterns):
        arguments["action"] = "queue" if name == "act" else "resume"
        _, parameters = resolver.reverse_dict[name][0][0]
        urls[name] = reverse(name, kwargs={key: arguments[key] for key in parameters})
    return urls


def get_expected_levels():
    """Return the pair of levels in EXPECTED_LEVELS for each URL name."""
    return {name: levels for levels, names in EXPECTED_LEVELS.items() for name in names.split()}


def is_refused(response, url, level):
    if response.status_code == 404:
        return level == "outsider" and "/studies/s/" in url
    return response.status_code in (401, 403) or "/login/?" in response.get("Location", "")


def is_head_sharp(jpeg):
    """Return whether pixel row 106, which crosses the marks' heads, has a sharp edge."""
    pixels = np.asarray(Image.open(io.BytesIO(jpeg))).astype(int)
    return np.abs(np.diff(pixels[106, :, 1])).max() > 60


def test_every_url_has_expected_levels():
    assert sorted(iterate_url_names(get_resolver().url_patterns)) == sorted(get_expected_levels())


@pytest.mark.parametrize("level", LEVELS)
def test_every_url_as_each_role(level, create_client):
    client = create_client(level)
    # With nothing left to label, scores are not withheld from annotators.
    Item.objects.update(annotator_count=0)
    urls = build_example_urls()
    # Logging out ends the session, so it comes last.
    urls["logout"] = urls.pop("logout")
    expected_levels = get_expected_levels()
    for name, url in urls.items():
        for method, required_level in zip(("get", "post"), expected_levels[name], strict=True):
            response = getattr(client, method)(url)
            expects_refusal = LEVELS.index(level) < LEVELS.index(required_level)
            assert response.status_code < 500, (method, url)
            assert is_refused(response, url, level) == expects_refusal, (method, url, response)


def test_lists_and_exports_follow_the_role(create_client):
    outsider = create_client("outsider")
    assert outsider.get("/api/studies/").json()["count"] == 0
    assert "/studies/s/" not in outsider.get("/").text

    viewer = create_client("viewer")
    export_url = "/api/studies/s/export/?format=csv"
    assert viewer.get(f"{export_url}&table=cells").status_code == 200
    assert viewer.get(f"{export_url}&table=persons").status_code == 403
    assert viewer.get(f"{export_url}&table=persons&table=cells").status_code == 403


def test_an_invitation_works_once_and_expires(create_client):
    admin = create_client("admin")
    guest = Client()
    link = admin.post(
        MEMBERS_URL, {"action": "invite", "role": Role.ANNOTATOR}, follow=True
    ).context["link"]
    secret = link.split("/")[-2]
    assert secret not in str(Invitation.objects.values().get())
    form = {"username": "Ana", "password1": PASSWORD, "password2": PASSWORD}
    assert guest.post(link, form | {"password1": "short", "password2": "short"}).status_code == 400
    assert guest.post(link, form).url == "/studies/s/"
    assert guest.get("/studies/s/", follow=True).status_code == 200
    assert Client().post(link, form | {"username": "ben"}).status_code == 404

    membership = Membership.objects.get(user__username="ana")
    admin.post(MEMBERS_URL, {"action": "remove", "id": membership.pk})
    assert guest.get("/studies/s/").status_code == 404
    link = admin.post(MEMBERS_URL, {"action": "invite"}, follow=True).context["link"]
    Invitation.objects.update(created_at="2020-01-01T00:00Z")
    assert guest.post(link).status_code == 404


def test_login_attempts_are_limited_until_a_password_reset(create_client, sidewalk):
    create_client("viewer")
    client = Client()
    for _ in range(5):
        assert "correct" in client.post("/login/", {"username": "Viewer", "password": "no"}).text
    assert "Too many" in client.post("/login/", {"username": "viewer", "password": PASSWORD}).text

    new_password = PASSWORD * 2
    reset_link = sidewalk("invite", "--reset", "viewer").strip()
    client.post(reset_link, {"new_password1": new_password, "new_password2": new_password})
    response = Client().post("/login/", {"username": "VIEWER", "password": new_password})
    assert response.status_code == 302


def test_a_token_has_its_owners_role_until_it_is_revoked(create_client):
    owner = create_client("analyst")
    context = owner.post("/account/", {"action": "token"}, follow=True).context
    headers = {"Authorization": f"Bearer {context['secret']}"}
    token_client = Client(enforce_csrf_checks=True, headers=headers)
    assert token_client.get(PERSONS_URL).json()["count"] == 20
    assert token_client.delete(f"{AREAS_URL}?file=x").status_code == 204
    assert token_client.get("/studies/s/settings/").status_code == 403
    assert "/login/" in token_client.post("/account/", {"action": "token"}).url

    owner.post("/account/", {"action": f"revoke {context['tokens'][0].pk}"})
    assert token_client.get(PERSONS_URL).status_code == 401
    # A session, unlike a token, needs a CSRF token.
    session_client = create_client("admin", enforce_csrf_checks=True)
    assert session_client.delete(f"{AREAS_URL}?file=x").status_code == 403


def test_labels_are_stored_under_the_account_and_annotators_stay_blind(create_client):
    annotator = create_client("annotator")
    benchmark_url = f"/api{Item.objects.first().benchmark.get_absolute_url()}"
    annotator.cookies["sidewalk_coder"] = "someone else"
    assert annotator.get(benchmark_url).status_code == 403
    assert create_client("analyst").get(benchmark_url).status_code == 200
    for item in annotator.post(f"{benchmark_url}queue/crop/").json()["items"]:
        annotator.put(item["url"], {"answers": ADULT_CODES, "state": "done"}, "application/json")
    assert set(Label.objects.values_list("annotator", flat=True)) == {"annotator"}
    assert annotator.get(benchmark_url).status_code == 200


def test_heads_are_blurred_for_viewers_and_in_reports(analyze, photos, create_client):
    # Separate visits with the same count and different SDIs give the report a contrast to show.
    for index, spacing in enumerate([140, 140, 34, 34]):
        left_edges = range(20, 20 + 4 * spacing, spacing)
        marks = [(x, 100, x + 24, 220 + index) for x in left_edges]
        write_photo(photos / f"more{index}.jpg", marks=marks, clock=f"2024:06:1{index} 12:30:00")
    analyze()
    image_url = f"/studies/s/views/{Sideview.objects.last().pk}.jpg"
    assert is_head_sharp(create_client("annotator").get(image_url).content)
    assert not is_head_sharp(create_client("viewer").get(image_url).content)

    report = b"".join(create_client("admin").get("/api/studies/s/export/?table=report&format=html"))
    images = re.findall(rb"image/jpeg;base64,([^\"]+)", report)
    assert images
    assert not any(is_head_sharp(base64.b64decode(image)) for image in images)


def test_requests_past_a_limit_are_refused(create_client, settings):
    client = create_client("admin")
    assert client.post(AREAS_URL, CONTENT_LENGTH=str(2 * 10**8)).status_code == 413
    assert "10 MB" in client.post(AREAS_URL, " " * 11_000_000, "application/json").text
    assert client.post(AREAS_URL, "[" * 100_000, "application/json").status_code == 400
    assert client.get("/api/studies/a%00b/").status_code == 400
    settings.REQUESTS_PER_MINUTE = {"account": 8, "anonymous": 2}
    assert 429 in {client.get("/api/studies/").status_code for _ in range(20)}
    assert create_client("viewer").get("/api/studies/").status_code == 200


@pytest.mark.sqlite_only
def test_check_deploy_is_clean(site):
    result = site.run(
        "check", "--deploy", "--fail-level", "WARNING", SIDEWALK_URL="https://maps.example.org"
    )
    assert "no issues (0 silenced)" in result.stdout


@pytest.mark.sqlite_only
def test_logging_out_elsewhere_keeps_an_answer_and_saves_it_once(site, page, photos):
    write_crowd_photos(photos, 1)
    site.run("analyze", photos, "--study", "s", **site.mark_environment)
    site.serve("--no-worker", accounts=True)
    page.goto(site.run("invite", "--site-admin", SIDEWALK_URL=site.url).stdout.strip())
    page.fill("[name=username]", "ana")
    page.fill("[name=password1]", PASSWORD)
    page.fill("[name=password2]", PASSWORD)
    page.get_by_role("button", name="Create my account").click()
    page.goto(f"{site.url}/studies/s/validation/")
    page.get_by_role("button", name="Draw").click()
    page.get_by_role("link", name="Label crops").click()
    page.wait_for_selector("#work:not([hidden])")

    other_tab = page.context.new_page()
    other_tab.goto(f"{site.url}/account/")
    other_tab.get_by_role("button", name="Log out").click()
    page.keyboard.press("2")
    page.get_by_text("You are logged out.").wait_for()
    other_tab.fill("[name=username]", "ana")
    other_tab.fill("[name=password]", PASSWORD)
    other_tab.get_by_role("button", name="Log in").click()
    page.get_by_text("1 done").wait_for()
    benchmark_html = page.request.get(page.url.removesuffix("label/crop/")).text()
    assert re.search(r" 1 of \d+ labels", benchmark_html)


@pytest.mark.sqlite_only
def test_names_are_escaped_in_pages_and_exports(site, page, photos):
    write_photo(photos / "=1+1.jpg", marks=[(100, 100, 130, 200)], clock="2090:01:01 12:00:00")
    (photos / f"{HTML_PAYLOAD}.jpg").write_text("no image")
    metadata_path = photos / "t.csv"
    metadata_row = ",".join(["'=1+1.jpg", *[HTML_PAYLOAD] * 4])
    metadata_path.write_text(f"file,credit,license,sequence,source\n{metadata_row}\n")
    options = ["--study", HTML_PAYLOAD, "--metadata", metadata_path]
    site.run("analyze", photos, *options, **site.mark_environment)
    site.serve("--no-worker")
    study_url = f"{site.url}/studies/{HTML_PAYLOAD}/"
    api_url = f"{site.url}/api/studies/{HTML_PAYLOAD}/"
    latitude, longitude = PARIS
    ring = [[longitude + x, latitude + y] for x, y in ((-1, -1), (1, -1), (0, 1), (-1, -1))]
    area = {"name": HTML_PAYLOAD, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    page.request.post(f"{api_url}areas/", data=area)

    study_paths = [
        "findings/",
        "compare/",
        "progress/",
        "clocks/",
        "models/",
        "settings/",
        "validation/",
        "panels/view/",
        "?unit=areas",
    ]
    for url in [site.url, f"{site.url}/status/", *(study_url + path for path in study_paths)]:
        assert page.goto(url).ok, url
        assert page.evaluate("window.ran") is None, url
        assert page.locator("img[src=x]").count() == 0, url

    page.wait_for_selector("#stage[aria-busy=false]")
    for x in (600, 610, 620):
        page.mouse.move(x, 420)
        page.wait_for_timeout(300)
    assert HTML_PAYLOAD in page.inner_text("#tooltip")
    assert page.evaluate("window.ran") is None
    report = page.request.get(f"{api_url}export/?table=report&format=html").text()
    assert "<script>window" not in report
    assert '"\'=1+1.jpg"' in page.request.get(f"{api_url}export/?table=photos&format=csv").text()


def test_schemathesis_finds_no_server_error(site, photos, tmp_path):
    write_crowd_photos(photos, 2)
    site.run("analyze", photos, "--study", "s", **site.mark_environment)
    site.serve("--no-worker")
    site.draw_benchmark("s")
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"path.name" = "s"\n"path.benchmark" = 1\n"cookie.sidewalk_coder" = "ana"\n'
    )
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{site.url}/api/schema/",
        "--checks=not_a_server_error",
        "--max-examples=8",
        "--seed=1",
        "--phases=coverage,fuzzing",
        "--suppress-health-check=all",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + site.log.read_text()[-6000:]
