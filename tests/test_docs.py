"""The manual's links, commands and examples agree with the code."""

import io
import re
import shlex

import pandas as pd
import pytest
from django.core.management import get_commands, load_command_class

from pipeline.models.coverage import DINOV2_UNMEASURED_VALUES
from pipeline.taxonomy import DIMENSIONS
from tests.support.docs import DOCS_DIRECTORY, read_code_blocks, read_section, read_table
from tests.support.marks import write_photo
from tests.support.sites import ROOT

pytestmark = pytest.mark.sqlite_only

COMMAND_PATTERN = r"(?m)(?:\./run|^sidewalk) (?!install)(.+)"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS_DIRECTORY.rglob("*.md"))]


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_inline_code(text):
    return re.findall(r"`([^`]+)`", text)


def test_every_relative_link_resolves():
    broken_links = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https://)([^)]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / (path or page.name)
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken_links.append(f"{page.name}: {link}")
    assert broken_links == []


def test_the_readme_links_to_every_page():
    linked_paths = set(re.findall(r"\]\((docs/[^)#]+\.md)", (ROOT / "README.md").read_text()))
    assert linked_paths == {str(page.relative_to(ROOT)) for page in DOCS_DIRECTORY.rglob("*.md")}


def test_every_command_in_a_shell_block_parses():
    script = "\n".join(block for page in PAGES for block in read_code_blocks(page, "sh"))
    commands = re.findall(COMMAND_PATTERN, script.replace("\\\n", "").replace(" &", ""))
    assert len(commands) > 30
    for command in commands:
        name, *arguments = shlex.split(command, comments=True)
        parser = load_command_class(get_commands()[name], name).create_parser("sidewalk", name)
        parser.parse_args(arguments)


def test_every_environment_variable_is_documented():
    paths = [ROOT / "pipeline/config.py", ROOT / "sidewalk_app/core/config.py"]
    pattern = re.compile(r"\bSIDEWALK_[A-Z_]+")
    variables = {name for path in paths for name in pattern.findall(path.read_text())}
    documented_variables = {name for page in PAGES for name in pattern.findall(page.read_text())}
    assert variables - documented_variables == set()


def test_the_method_lists_every_code():
    table = read_table(DOCS_DIRECTORY / "planner/method.md", "Dimensions")
    documented_values = {
        list_inline_code(name)[0]: set(list_inline_code(values)) - {"--perceived-sex"}
        for name, values in table.itertuples(index=False)
    }
    assert documented_values == {name: set(item.values) for name, item in DIMENSIONS.items()}


def test_the_method_lists_every_unmeasured_code():
    table = read_table(DOCS_DIRECTORY / "planner/method.md", "What is not measured (ours)")
    documented_values = {
        name.strip("`"): tuple(list_inline_code(values))
        for name, values in table.itertuples(index=False)
    }
    assert documented_values == DINOV2_UNMEASURED_VALUES


def test_the_worked_sdi_agrees_with_an_import_of_its_people(imported, table):
    page = DOCS_DIRECTORY / "planner/method.md"
    groups = read_table(page, "A worked SDI")
    view = {"sideview_id": "example", "lat": 48.85, "lon": 2.35}
    rows = [view | {"person_id": "poster", "validity": "depiction", "posture": "standing"}]
    for group_id, group in groups.iterrows():
        codes = {name.lower(): group[name].strip("`") for name in ("Posture", "Conveyance")}
        is_moving = codes["posture"] == "walking" or codes["conveyance"] == "bicycle"
        codes["locomotion"] = "moving" if is_moving else "stationary"
        for index in range(int(group["People"])):
            rows.append(view | codes | {"person_id": f"{group_id}-{index}", "group_id": group_id})
    imported(rows)

    people = table("persons").eval("product = grouping_weight * dwelling_weight")
    actual = people.groupby(people["person_id"].str[0]).agg(
        {"grouping_weight": "mean", "dwelling_weight": "mean", "product": "sum"}
    )
    expected = groups[["Grouping weight", "Dwelling weight", "Sum of products"]].astype(int)
    assert actual.to_numpy().tolist() == expected.to_numpy().tolist()

    count, wgi, wdi, sdi = table("sideviews").loc[0, ["count", "wgi", "wdi", "sdi"]]
    text = " ".join(read_section(page, "A worked SDI").split())
    formula = f"{people['product'].sum()} / {count:.0f} = {sdi:.1f}"
    assert f"a count of {count:.0f}, and its **SDI is {formula}**" in text
    assert f"Its WGI is {wgi:.1f} and its WDI is {wdi:.1f}." in text
    assert formula in (DOCS_DIRECTORY / "images/sideview.svg").read_text()


def test_the_example_persons_table_imports(imported, table):
    _, persons_csv = read_code_blocks(DOCS_DIRECTORY / "planner/inputs.md", "csv")
    imported(persons_csv)
    assert table("sideviews")["count"].tolist() == [2, 0]


def test_the_example_metadata_table_places_photos(analyze, table, photos, tmp_path):
    metadata_csv, _ = read_code_blocks(DOCS_DIRECTORY / "planner/inputs.md", "csv")
    (tmp_path / "table.csv").write_text(metadata_csv)
    columns = ["file", "lat", "lon", "heading", "weather"]
    expected = pd.read_csv(io.StringIO(metadata_csv))[columns]
    for file_name in expected["file"]:
        write_photo(photos / file_name, at=None)
    analyze("--metadata", tmp_path / "table.csv")
    assert table("photos")[columns].to_numpy().tolist() == expected.to_numpy().tolist()
