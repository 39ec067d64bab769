"""Print the scorecard of the default profile, on the labeled data sets that are named."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.scorecard import (
    city_persons,
    iit_delhi,
    penn_fudan,
    social_cad,
    stability,
    stanford,
)
from benchmarks.scorecard.analyzer import Analyzer
from benchmarks.scorecard.rows import Row, format_table, read_rows, write_rows
from pipeline.models.profiles import load_profile

# Each key is an option that names a directory. Its function returns the rows for that directory.
SECTIONS: dict[str, Callable[[Analyzer, Path], list[Row]]] = {
    "city_persons": city_persons.build_rows,
    "penn_fudan": penn_fudan.build_rows,
    "iit_delhi": iit_delhi.build_rows,
    "social_cad": social_cad.build_rows,
    "stanford": stanford.build_rows,
    "panoramas": stability.build_rows,
}


def parse_options() -> argparse.Namespace:
    """Parse the command line, and exit if it names no data set or a missing directory."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in SECTIONS:
        parser.add_argument(f"--{name.replace('_', '-')}", type=Path, metavar="DIRECTORY")
    parser.add_argument(
        "--sample",
        type=int,
        metavar="N",
        help="of CityPersons, score the photos with sitters, N with riders and N others",
    )
    parser.add_argument(
        "--mingle", type=Path, metavar="DIRECTORY", help="to cross-validate the judge on Social-CAD"
    )
    parser.add_argument("--output", type=Path, help="the JSON file to write the rows to")
    parser.add_argument("--before", type=Path, help="the --output of a run to compare with")
    parser.add_argument("--cache", type=Path, help="a directory for each view's results")
    options = parser.parse_args()
    directories = [getattr(options, name) for name in SECTIONS if getattr(options, name)]
    if not directories:
        parser.error("name the directory of at least one data set")
    for directory in directories:
        if not directory.is_dir():
            parser.error(f"{directory} is not a directory")
    return options


def main() -> None:
    """Measure each section whose directory is on the command line."""
    options = parse_options()
    before_rows = read_rows(options.before) if options.before else []
    analyzer = Analyzer(load_profile(), options.cache)
    sections = SECTIONS | {
        "city_persons": partial(city_persons.build_rows, sample_size=options.sample),
        "social_cad": partial(social_cad.build_rows, mingle=options.mingle),
    }
    rows = []
    for name, build_rows in sections.items():
        if directory := getattr(options, name):
            rows += build_rows(analyzer, directory)
    if options.output:
        write_rows(options.output, rows, analyzer.profile.versions)
    print(format_table(rows, before_rows))


if __name__ == "__main__":
    main()
