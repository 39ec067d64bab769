"""The `period` command."""

from argparse import ArgumentParser
from typing import Any

from pipeline.errors import SidewalkError
from sidewalk_app.core.commands import SidewalkCommand
from sidewalk_app.studies import selectors


class Command(SidewalkCommand):
    """Adds or deletes one of a study's own periods, and then lists all its periods."""

    help = "List a study's periods, or add or delete one of your own."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("title", nargs="?", help='such as "School run"')
        parser.add_argument("--study", required=True, help="the study's name")
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--hour", help="its local hours, such as 7:45-8:45,14:30-15:30")
        action.add_argument("--delete", action="store_true", help="delete the period")
        parser.add_argument("--weekday", help="its days, such as mon-fri (default: every day)")

    def handle(self, **options: Any) -> None:
        # Deferred for start-up time: they import NumPy and pandas.
        from pipeline.imagery.periods import parse_hours, parse_weekdays
        from sidewalk_app.studies import periods

        study = selectors.get_study_by_name(options["study"])
        title = options["title"]
        if title and options["delete"]:
            periods.delete_period(study, title)
        elif title and options["hour"]:
            weekdays = parse_weekdays(options["weekday"] or "mon-sun")
            periods.add_period(study, title, weekdays, parse_hours(options["hour"]))
        elif title or options["hour"] or options["weekday"] or options["delete"]:
            raise SidewalkError("Give the period's name, and either --hour or --delete.")
        for choice in periods.get_period_choices(study).values():
            self.write_line(f"{choice.name:<24}  {choice.schedule}")
