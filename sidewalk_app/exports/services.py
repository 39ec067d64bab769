"""The creation of an export, for both the command and the API."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

import orjson
from django.conf import settings
from django.db.models import Q
from django.utils.text import slugify

from pipeline.errors import SidewalkError
from pipeline.measures.hexes import DEFAULT_RESOLUTION
from pipeline.measures.views import PAPER_WEIGHTS, IndexWeights
from sidewalk_app.analytics.selection import Selection
from sidewalk_app.analytics.tables import ROW_TABLE_NAMES, RowTable
from sidewalk_app.core.file_writers import encode_csv, write_zip
from sidewalk_app.core.temporary_files import create_temporary_directory, write_atomically
from sidewalk_app.exports import formats
from sidewalk_app.exports.brief.options import BriefOptions
from sidewalk_app.exports.metadata import build_metadata
from sidewalk_app.exports.pldp import build_pldp_tables
from sidewalk_app.exports.tables import (
    TABLE_NAMES,
    UNIT_TABLE_NAMES,
    ExportTable,
    HourTable,
    UnitTable,
)
from sidewalk_app.maps.layers import BoundingBox
from sidewalk_app.maps.places.selectors import UnitType
from sidewalk_app.maps.unit_types import CELLS, resolve_unit_type
from sidewalk_app.studies.models import Study

FORMATS_BY_TABLE: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(TABLE_NAMES, ("csv", "zip", "xlsx", "geojson", "gpkg", "parquet")),
    "hours": ("csv", "zip", "xlsx"),
    "pldp": ("zip",),
    "map": ("png", "html"),
    "report": ("html",),
    "brief": ("pdf",),
}
CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "zip": "application/zip",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "geojson": "application/geo+json",
    "gpkg": "application/geopackage+sqlite3",
    "parquet": "application/vnd.apache.parquet",
    "png": "image/png",
    "html": "text/html; charset=utf-8",
    "pdf": "application/pdf",
}
# These are rendered whole, and are no table.
DOCUMENT_NAMES = ("map", "report", "brief")
READ_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class ExportOptions:
    """What to export. `file_format` must be one of `FORMATS_BY_TABLE[table_name]`.

    The `include_` options and `person_condition` apply to `persons`, and `weights` to the report.
    `unit_name` ("cells", "areas", "segments" or "views") applies to the map and the brief, and
    `layer`, `bbox` and `area_file` to the map.
    """

    table_name: str
    file_format: str
    resolution: int = DEFAULT_RESOLUTION
    include_dropped: bool = False
    include_empty_views: bool = False
    person_condition: Q = field(default_factory=Q)
    unit_name: str = CELLS
    layer: str = "sdi"
    bbox: BoundingBox | None = None
    area_file: str = ""
    weights: IndexWeights = PAPER_WEIGHTS
    brief: BriefOptions = field(default_factory=BriefOptions)

    @property
    def unit_type(self) -> UnitType:
        """The H3 resolution for cells, and otherwise `unit_name`."""
        return resolve_unit_type(self.unit_name, self.resolution)


@dataclass(frozen=True)
class Export:
    """A file as a stream of chunks.

    `encode_sidecar` returns the metadata as JSON. It is set only for a format that cannot hold it.
    """

    file_name: str
    content_type: str
    content: Iterator[bytes]
    encode_sidecar: Callable[[], bytes] | None = None


def create_export(
    selection: Selection, options: ExportOptions, temporary_root: Path | None = None
) -> Export:
    """Return the export of `selection` that `options` describe.

    A table that cannot be streamed is first written under `temporary_root`. The default is the
    data directory or the system's temporary directory, whichever has more free space.
    """
    file_format = options.file_format
    file_name = _build_file_name(selection.study, options)
    if options.table_name in DOCUMENT_NAMES:
        document = _render_document(selection, options)
        return Export(file_name, CONTENT_TYPES[file_format], iter([document]))

    table = build_table(selection, options)
    encode_sidecar = None
    if file_format == "csv":
        content = encode_csv(table.iter_chunks())
        encode_sidecar = partial(_encode_metadata, table)
    elif file_format == "geojson":
        content = formats.encode_geojson(table)
    else:
        writers = {
            "zip": partial(_write_csv_archive, table, options),
            "xlsx": partial(_write_workbook, table),
            "gpkg": partial(formats.write_geopackage, table),
            "parquet": partial(formats.write_geoparquet, table),
        }
        content = _write_temporary_file(writers[file_format], file_format, temporary_root)
    return Export(file_name, CONTENT_TYPES[file_format], content, encode_sidecar)


def save_export(selection: Selection, options: ExportOptions, output_path: Path) -> None:
    """Write an export, and its sidecar if it has one. A failure leaves no partial file."""
    try:
        with write_atomically(output_path) as file:
            export = create_export(selection, options, output_path.parent)
            file.writelines(export.content)
            if export.encode_sidecar:
                with write_atomically(output_path.with_suffix(".about.json")) as sidecar_file:
                    sidecar_file.write(export.encode_sidecar())
    except OSError as error:
        raise SidewalkError(f"{output_path} cannot be written: {error.strerror}.") from error


def build_table(selection: Selection, options: ExportOptions) -> ExportTable:
    """Return the table to export, or `cells` for the metadata of `pldp`."""
    if options.table_name in ROW_TABLE_NAMES:
        return RowTable(
            selection,
            options.table_name,
            include_dropped=options.include_dropped,
            include_empty_views=options.include_empty_views,
            person_condition=options.person_condition,
        )
    if options.table_name == "hours":
        return HourTable(selection)
    name = options.table_name if options.table_name in UNIT_TABLE_NAMES else "cells"
    return UnitTable(selection, name, options.resolution)


def _build_file_name(study: Study, options: ExportOptions) -> str:
    parts = [slugify(study.name), "simulated" if study.simulated else "", options.table_name]
    unique_parts = dict.fromkeys(part for part in parts if part)
    return f"{'-'.join(unique_parts)}.{options.file_format}"


def _encode_metadata(table: ExportTable) -> bytes:
    return orjson.dumps(build_metadata(table), option=orjson.OPT_INDENT_2) + b"\n"


def _write_csv_archive(table: ExportTable, options: ExportOptions, path: Path) -> None:
    if options.table_name == "pldp":
        chunks_by_name = build_pldp_tables(table.selection, options.resolution)
    else:
        chunks_by_name = {table.name: table.iter_chunks()}
    members = [(f"{name}.csv", encode_csv(chunks)) for name, chunks in chunks_by_name.items()]
    write_zip([*members, ("about.json", [_encode_metadata(table)])], path)


def _write_workbook(table: ExportTable, path: Path) -> None:
    # Deferred because XlsxWriter is slow to import.
    from sidewalk_app.exports.workbook import write_workbook

    write_workbook(table, path)


def _render_document(selection: Selection, options: ExportOptions) -> bytes:
    # Deferred because Matplotlib and Typst are slow to import.
    from sidewalk_app.exports.brief.content import build_document
    from sidewalk_app.exports.brief.typesetting import render_pdf
    from sidewalk_app.exports.offline_map import render_offline_map
    from sidewalk_app.maps.figures import plot_map
    from sidewalk_app.maps.report import render_report

    unit_type = options.unit_type
    if options.table_name == "brief":
        return render_pdf(build_document(selection, unit_type, options.resolution, options.brief))
    if options.table_name == "report":
        return render_report(selection, options.resolution, options.weights).encode()
    if options.file_format == "html":
        return render_offline_map(selection, unit_type, options.layer, options.area_file).encode()
    return plot_map(selection, unit_type, options.layer, options.bbox, options.area_file).encode(
        "png"
    )


def _write_temporary_file(
    write: Callable[[Path], None], suffix: str, root: Path | None
) -> Iterator[bytes]:
    """Write a format that cannot be streamed. Any error is raised before a response starts."""
    if root is None:
        candidates = (settings.DATA_DIR, Path(tempfile.gettempdir()))
        root = max(candidates, key=lambda candidate: shutil.disk_usage(candidate).free)
    try:
        with create_temporary_directory(root) as directory:
            path = directory / f"export.{suffix}"
            write(path)
            # The open file stays readable after its directory is removed.
            return _read_chunks(path.open("rb"))
    except OSError as error:
        cause = error.strerror or error
        raise SidewalkError(f"The export cannot be written in {root}: {cause}.") from error


def _read_chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(READ_CHUNK_BYTES):
            yield chunk
