"""The `recompute` command."""

from argparse import ArgumentParser
from typing import Any

from sidewalk_app.core.commands import SidewalkCommand
from sidewalk_app.studies import selectors


class Command(SidewalkCommand):
    """Rebuilds a study's derived rows, without running a model."""

    help = "Derive groups, activities and indices again from what the models saw."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, help="the study's name")

    def handle(self, **options: Any) -> None:
        # Deferred for start-up time: it imports pandas.
        from sidewalk_app.studies.recomputation import recompute_study

        study = selectors.get_study_by_name(options["study"])
        self.write_line(f"{study.name}: recomputed {recompute_study(study):,} views.")
