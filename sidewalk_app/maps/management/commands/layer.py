"""The `layer` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from pipeline.errors import SidewalkError
from sidewalk_app.core.commands import SidewalkCommand
from sidewalk_app.studies import selectors


class Command(SidewalkCommand):
    help = "Add polygons, street centerlines or points to a study. Without FILE, list its layers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument(
            "file",
            nargs="?",
            type=Path,
            metavar="FILE",
            help="GeoJSON, KML, KMZ, a GeoPackage, a zipped shapefile, CSV or a workbook",
        )
        source.add_argument(
            "--openstreetmap",
            action="store_true",
            help="fetch the streets around the study's photos from OpenStreetMap",
        )
        source.add_argument("--remove", metavar="NAME", help="remove the layers of this file")
        parser.add_argument("--study", required=True, help="the study's name")
        parser.add_argument("--id-column", default="", help="the file's column of ids")
        parser.add_argument("--name-column", default="", help="the file's column of names")
        parser.add_argument(
            "--lines-as",
            choices=["streets", "lines"],
            default="",
            help="default: streets, unless the study has streets from another file",
        )

    def handle(self, **options: Any) -> None:
        # Deferred because these are slow to import, and --help does not need them.
        from sidewalk_app.maps.places import services, storage

        study = selectors.get_study_by_name(options["study"])
        if options["file"]:
            result = services.import_layer_path(
                study,
                options["file"],
                id_column=options["id_column"],
                name_column=options["name_column"],
                line_kind=options["lines_as"],
            )
            self.write_line(result)
        elif options["openstreetmap"]:
            self.write_line(services.import_openstreetmap(study))
        elif name := options["remove"]:
            if not services.delete_layer_file(study, name):
                raise SidewalkError(f"{study.name} has no layer {name}.")
            self.write_line(f"Removed {name}.")
        else:
            lines = [
                f"{layer.name}: {services.format_feature_count(layer.kind, len(layer))}"
                for layer in storage.list_layers(study)
            ]
            self.write_line("\n".join(lines) or f"{study.name} has no layers.")
