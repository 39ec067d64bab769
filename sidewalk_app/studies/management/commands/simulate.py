"""The `simulate` command."""

from argparse import ArgumentParser
from datetime import date
from pathlib import Path
from typing import Any

from sidewalk_app.core.commands import SidewalkCommand
from sidewalk_app.studies import selectors


class Command(SidewalkCommand):
    """Creates a study of a simulated city."""

    help = "Store a made-up city as a new study, marked as simulated."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, help="the study's name")
        parser.add_argument("--views", type=int, default=20_000)
        parser.add_argument("--points", type=Path, help="a table of street points (lat, lon)")
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--uniform", action="store_true", help="the same everywhere")
        parser.add_argument("--photos-per-visit", type=int, help="default: 1 to 7, at random")
        parser.add_argument(
            "--trend", type=float, default=0, help="the whole city's growth, in percent a year"
        )
        parser.add_argument("--redesign", type=Path, help="a file of areas that change on --date")
        parser.add_argument(
            "--date", type=date.fromisoformat, help="of the redesign, as YYYY-MM-DD in 2024 or 2025"
        )

    def handle(self, **options: Any) -> None:
        # Deferred for start-up time: it imports pandas.
        from pipeline.simulation import Redesign
        from sidewalk_app.studies.simulation import SimulationOptions, create_simulated_study

        study = selectors.get_study_or_draft(options["study"])
        simulation_options = SimulationOptions(
            points=options["points"],
            seed=options["seed"],
            uniform=options["uniform"],
            photos_per_visit=options["photos_per_visit"],
            trend_percent=options["trend"],
            redesign=options["redesign"],
            redesign_date=options["date"],
        )
        create_simulated_study(study, options["views"], simulation_options)
        self.write_line(f"{study.name}: {options['views']:,} simulated views. None of it is real.")
        if options["redesign"]:
            self.write_line(
                f"From {options['date']}, the redesigned areas have {Redesign.traffic_factor} "
                f"times as many groups, and {Redesign.stay_odds_factor} times the odds of staying."
            )
