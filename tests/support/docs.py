"""Readers for the manual's Markdown pages."""

import re

import pandas as pd

from tests.support.sites import ROOT

DOCS_DIRECTORY = ROOT / "docs"


def read_code_blocks(page, language):
    """Return the contents of each fenced block of `language` in the file `page`."""
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def read_section(page, heading):
    """Return the text between `heading` and the next heading in the file `page`."""
    return page.read_text().split(f"# {heading}\n")[1].split("\n#")[0]


def read_table(page, heading):
    """Return the one table under `heading` in the file `page`, as a DataFrame of strings."""
    lines = re.findall(r"^\| (.+) \|$", read_section(page, heading), re.M)
    header, *rows = [line.split(" | ") for line in lines]
    return pd.DataFrame(rows, columns=header)
