"""Files from the browser. They stay in a directory outside the study until the user adds them."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from uuid import UUID

import orjson
from django.core.files.uploadedfile import UploadedFile
from filelock import FileLock

from pipeline.errors import SidewalkError
from pipeline.imagery import archives
from pipeline.imagery.files import find_tracks, is_video
from pipeline.imagery.survey import Survey
from pipeline.tables.metadata import open_metadata, parse_metadata_overrides
from pipeline.tables.reading import TABLE_SUFFIXES
from sidewalk_app.imagery.survey_preview import build_survey_preview
from sidewalk_app.studies import deletion, ingest, photo_edits, services, survey_form
from sidewalk_app.studies.models import Study

MAX_TABLES = 10


class Upload:
    """One unconfirmed upload to a study, identified by the client's `token`."""

    def __init__(self, study: Study, token: UUID) -> None:
        services.check_data_kind(study)
        self.study = study
        self.token = token
        self._root = deletion.get_uploads_directory() / f"{study.pk}-{token}"
        self._usage_path = self._root / "usage.json"
        self._receipts_path = self._root / "received.jsonl"
        self.directory = self._root / "files"

    def store_files(self, files: list[tuple[str, UploadedFile]], keys: Sequence[str] = ()) -> None:
        """Store each (relative path, file), in a time that is independent of earlier files.

        `keys` are the client's names for these versions of the files, for `get_received_bytes`.
        """
        with self._track_usage() as usage:
            for name, file in files:
                archives.store_upload(file, name, file.size or 0, self.directory, usage)
            self._record_received(dict(zip(keys, [file.size for _, file in files], strict=False)))

    def store_part(self, name: str, part: UploadedFile, key: str, offset: int, size: int) -> None:
        """Store the bytes at `offset` of the file `name`, which is complete at `size` bytes.

        A part may be sent again, but must not start after the bytes that were received for `key`.
        """
        archives.resolve_upload_path(self.directory, name)
        path = self._root / "parts" / hashlib.sha256(key.encode()).hexdigest()
        end = offset + (part.size or 0)
        with self._track_usage() as usage:
            path.parent.mkdir(exist_ok=True)
            other_bytes = sum(
                other.stat().st_size for other in path.parent.iterdir() if other != path
            )
            usage.check_capacity(name, size + other_bytes, 1)
            received_bytes = path.stat().st_size if path.exists() else 0
            if offset > received_bytes or end > size:
                raise SidewalkError(
                    f"offset ({offset}) does not fit {name}: "
                    f"{received_bytes} of its {size} bytes were received."
                )
            with path.open("ab") as file:
                file.truncate(offset)
                file.writelines(part.chunks())
            if end == size:
                # If the file is rejected, the client must send all of it again.
                self._record_received({key: 0})
                archives.move_upload(path, name, self.directory, usage)
            self._record_received({key: end})

    def get_received_bytes(self) -> dict[str, int]:
        """Return by key how many bytes of each file were received, so that a client can resume."""
        received: dict[str, int] = {}
        with suppress(FileNotFoundError), self._receipts_path.open("rb") as file:
            for line in file:
                with suppress(orjson.JSONDecodeError):  # The server was killed while writing it.
                    received |= orjson.loads(line)
        return received

    def build_preview(self) -> dict[str, Any]:
        """Return the counts of photos and of name collisions, and the tables, best match first.

        Without photos or videos, the tables are matched to the photos of the study.
        """
        file_names = self._list_file_names()
        photo_names = file_names or photo_edits.list_photo_names(self.study)
        video_count = sum(is_video(Path(name)) for name in file_names)
        paths = self._find_tables()
        text_paths = [path for path in paths if path.suffix.lower() == ".txt"]
        table_paths = [path for path in paths if path.suffix.lower() != ".txt"]
        tables = [self._describe_table(path, photo_names) for path in table_paths[:MAX_TABLES]]
        # Most text files are notes. List those that have known columns, trying the largest.
        text_paths.sort(key=lambda path: -path.stat().st_size)
        text_tables = [self._describe_table(path, photo_names) for path in text_paths[:MAX_TABLES]]
        tables += [table for table in text_tables if table["columns"]]
        return {
            "photos": len(file_names) - video_count,
            "videos": video_count,
            "tracks": len(find_tracks(self.directory)),
            "study_photos": 0 if file_names else len(photo_names),
            "received": self.get_received_bytes(),
            "namesakes": self._read_usage().name_collision_count,
            "tables": sorted(tables, key=lambda table: -table["matched"]),
        }

    def build_survey_preview(self, table_name: str, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return where the frames and photos would be placed. `options` are SurveyForm's."""
        table_path = self._get_table_path(table_name)
        files = ingest.read_input(self.directory, table_path, uploaded=True).list_files()
        return build_survey_preview(self.study, files, self._build_survey(options))

    def prepare_ingest(self, table_name: str, options: Mapping[str, Any]) -> None:
        """Run those checks of `ingest_photos` that open no photo, and delay the upload's expiry."""
        with self._lock():
            table_path = self._get_table_path(table_name)
            if table_path and not self._list_file_names():
                names = photo_edits.list_photo_names(self.study)
                parse_metadata_overrides(open_metadata(table_path), names)
            else:
                ingest.read_input(self.directory, table_path, uploaded=True)
                survey_form.build_survey(options, [], [])
            self._root.touch()

    def ingest_photos(
        self,
        table_name: str,
        options: Mapping[str, Any],
        *,
        thin: bool,
        report_progress: ingest.ProgressCallback,
    ) -> ingest.IngestResult:
        """Add the photos to the study and delete the upload. `table_name` is "" for no table.

        A table without photos is applied to those of the study. `options` are SurveyForm's.
        """
        with self._lock():
            table_path = self._get_table_path(table_name)
            if table_path and not self._list_file_names():
                result = photo_edits.apply_metadata_table(self.study, table_path)
            else:
                result = ingest.ingest_directory(
                    self.study,
                    self.directory,
                    table_path,
                    thin=thin,
                    uploaded=True,
                    survey=self._build_survey(options),
                    report_progress=report_progress,
                )
            shutil.rmtree(self._root, ignore_errors=True)
        return result

    def discard(self) -> None:
        """Delete the files, after any request or job that is storing or adding them."""
        with self._lock():
            shutil.rmtree(self._root, ignore_errors=True)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        with deletion.delete_files_if_study_deleted(self.study.pk):
            try:
                self._root.mkdir(parents=True, exist_ok=True)
                with FileLock(self._root / "lock"):
                    yield
            except OSError as error:
                cause = error.strerror or error
                raise SidewalkError(f"The upload cannot be stored: {cause}.") from error

    @contextmanager
    def _track_usage(self) -> Iterator[archives.UploadUsage]:
        deletion.delete_expired_uploads()
        with self._lock():
            usage = self._read_usage()
            try:
                yield usage
            finally:
                self._write_usage(usage)

    def _record_received(self, byte_counts: Mapping[str, int | None]) -> None:
        with self._receipts_path.open("ab") as file:
            file.write(b"\n" + orjson.dumps(byte_counts))

    def _list_file_names(self) -> list[str]:
        if not self.directory.exists():
            return []
        return list(ingest.list_photo_files(self.directory).values())

    def _build_survey(self, options: Mapping[str, Any]) -> Survey:
        return survey_form.build_survey(options, [], find_tracks(self.directory))

    def _read_usage(self) -> archives.UploadUsage:
        if not self._usage_path.exists():
            return archives.UploadUsage()
        return archives.UploadUsage(**orjson.loads(self._usage_path.read_bytes()))

    def _write_usage(self, usage: archives.UploadUsage) -> None:
        """Replace the file atomically, which also delays the upload's expiry."""
        partial_path = self._usage_path.with_suffix(".partial")
        partial_path.write_bytes(orjson.dumps(asdict(usage)))
        partial_path.replace(self._usage_path)

    def _get_table_path(self, table_name: str) -> Path | None:
        """Return None for "". Raises SidewalkError if the upload or the table does not exist."""
        path = self.directory / table_name if table_name else None
        if not self.directory.exists() or (path and path not in self._find_tables()):
            raise SidewalkError("The upload has no such files. Choose them again.")
        return path

    def _find_tables(self) -> list[Path]:
        return sorted(
            path
            for path in self.directory.rglob("*")
            if path.suffix.lower() in TABLE_SUFFIXES and path.name[0] not in ".~" and path.is_file()
        )

    def _describe_table(self, path: Path, photo_names: list[str]) -> dict[str, Any]:
        description: dict[str, Any] = {
            "name": path.relative_to(self.directory).as_posix(),
            "columns": [],
            "unread": [],
            "extra": [],
            "matched": 0,
            "problem": "",
        }
        try:
            table = open_metadata(path)
            description["unread"] = table.unread
            description["extra"] = list(table.extra_cells)
            description["columns"] = [
                {
                    "header": header,
                    "read_as": column,
                    "example": next(iter(filter(None, table.get_text(column))), "")[:60],
                }
                for column, header in table.headers.items()
            ]
            description["matched"] = len(parse_metadata_overrides(table, photo_names))
        except SidewalkError as error:
            description["problem"] = str(error)
        return description
