"""The `import` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from sidewalk_app.core.commands import SidewalkCommand
from sidewalk_app.studies import selectors


class Command(SidewalkCommand):
    """Imports a persons table into a new or an existing study."""

    help = "Load people who were coded elsewhere, from a table in the persons format."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("table", type=Path)
        parser.add_argument("--study", required=True, help="the study's name")
        parser.add_argument("--perceived-sex", action="store_true", help="keep perceived sex")

    def handle(self, **options: Any) -> None:
        # Deferred for start-up time: it imports pandas.
        from sidewalk_app.studies.person_import import import_persons

        study = selectors.get_study_or_draft(options["study"])
        study.codes_perceived_sex |= options["perceived_sex"]
        result = import_persons(study, options["table"])
        self.write_line(
            f"{study.name}: imported {result.view_count:,} views and "
            f"{result.person_count:,} rows of people."
        )
        if result.unread_columns_message:
            self.write_line(f"  {result.unread_columns_message}")
        if result.missing_inputs:
            self.write_line(
                f"  The table has no {', '.join(result.missing_inputs)}. "
                "The shares and counts that need them are unknown."
            )
        unlocated_count = study.sideviews.filter(lat=None).count()
        if unlocated_count:
            self.write_line(f"  {unlocated_count:,} views have no location, and are on no map.")
