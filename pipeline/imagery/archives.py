"""Storing uploaded files and zip archives, strictly inside the upload's directory."""

import hashlib
import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from pipeline.errors import SidewalkError
from pipeline.imagery.files import COMPANION_SUFFIXES

MAX_UNPACKED_BYTES = 20 * 10**9
MAX_FILES = 100_000
# Photos hardly compress, and tables tenfold.
MAX_COMPRESSION_RATIO = 100
# An archive that unpacks to less than this may have any ratio.
MIN_RATIO_CHECK_BYTES = 10**7
MAX_PATH_DEPTH = 30
MAX_PATH_LENGTH = 1000
DIGEST_LENGTH = 16


@dataclass
class UploadUsage:
    """Running totals of an upload's directory, so that no request has to scan it."""

    byte_count: int = 0
    file_count: int = 0
    # Photos that have the path of another photo with different content.
    name_collision_count: int = 0

    def check_capacity(self, name: str, byte_count: int, file_count: int) -> None:
        """Raise SidewalkError if adding `name`, of that size, would exceed the upload's limits."""
        if (
            self.byte_count + byte_count > MAX_UNPACKED_BYTES
            or self.file_count + file_count > MAX_FILES
        ):
            raise SidewalkError(
                f"{name} does not fit: an upload holds {MAX_UNPACKED_BYTES // 10**9} GB and "
                f"{MAX_FILES:,} files. Add the rest afterwards."
            )


def resolve_upload_path(directory: Path, name: str) -> Path:
    """Return the path of `name` below `directory`, or raise SidewalkError if it leads outside."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    is_outside = not parts or parts[0].startswith("/") or ".." in parts or parts[0].endswith(":")
    is_printable = name.replace("\N{NO-BREAK SPACE}", " ").isprintable()
    is_too_long = len(parts) > MAX_PATH_DEPTH or len(name) > MAX_PATH_LENGTH
    if is_outside or is_too_long or not is_printable:
        raise SidewalkError(
            f"The name {name[:100]!r} leads outside the upload, or is no file name."
        )
    return directory.joinpath(*parts)


def store_upload(
    file: IO[bytes], name: str, byte_count: int, directory: Path, usage: UploadUsage
) -> None:
    """Copy `file` to `name` below `directory`, or unpack it if it is a zip. Updates `usage`.

    A table or sidecar replaces an earlier one of its name. Different photos of one name are all
    kept, each as `NAME/DIGEST/NAME`, where no table row or sidecar for `NAME` can select just one.
    """
    target = resolve_upload_path(directory, name)
    try:
        if target.suffix.lower() == ".zip":
            _unpack_zip(file, name, target.with_suffix(""), usage)
        else:
            usage.check_capacity(name, byte_count, 1)
            _store_file(file, target, usage)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError) as error:
        raise SidewalkError(f"{name} is damaged, encrypted or no zip archive: {error}") from error
    except OSError as error:
        raise SidewalkError(f"{name} cannot be stored: {error.strerror or error}.") from error


def move_upload(path: Path, name: str, directory: Path, usage: UploadUsage) -> None:
    """Like `store_upload`, but consume the file `path`, which is renamed instead of copied."""
    target = resolve_upload_path(directory, name)
    try:
        if target.suffix.lower() == ".zip":
            with path.open("rb") as file:
                store_upload(file, name, path.stat().st_size, directory, usage)
        else:
            usage.check_capacity(name, path.stat().st_size, 1)
            _move_file(path, target, usage)
    finally:
        path.unlink(missing_ok=True)


def _unpack_zip(file: IO[bytes], name: str, directory: Path, usage: UploadUsage) -> None:
    with zipfile.ZipFile(file) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        unpacked_bytes = sum(member.file_size for member in members)
        packed_bytes = sum(member.compress_size for member in members)
        if unpacked_bytes > max(MAX_COMPRESSION_RATIO * packed_bytes, MIN_RATIO_CHECK_BYTES):
            raise SidewalkError(
                f"{name} unpacks to too much: "
                f"a zip may hold {MAX_COMPRESSION_RATIO} times its own size."
            )
        usage.check_capacity(name, unpacked_bytes, len(members))
        targets = [resolve_upload_path(directory, member.filename) for member in members]
        # Checked first, so that a damaged archive leaves none of its files.
        if damaged_name := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged_name} has a wrong checksum.")
        for member, target in zip(members, targets, strict=True):
            with archive.open(member) as content:
                _store_file(content, target, usage)


def _store_file(file: IO[bytes], target: Path, usage: UploadUsage) -> None:
    """Write to a hidden temporary file first, so that a failure leaves `target` as it was."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".", delete_on_close=False) as copy:
        shutil.copyfileobj(file, copy)
        copy.close()
        _move_file(Path(copy.name), target, usage)


def _move_file(incoming: Path, target: Path, usage: UploadUsage) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists() and target.suffix.lower() not in COMPANION_SUFFIXES:
        target = _resolve_name_collision(incoming, target, usage)
    if target.is_file():
        usage.byte_count -= target.stat().st_size
        usage.file_count -= 1
    incoming.replace(target)
    usage.byte_count += target.stat().st_size
    usage.file_count += 1


def _resolve_name_collision(incoming: Path, target: Path, usage: UploadUsage) -> Path:
    """Return the path for `incoming`, first moving a different photo at `target` to its own."""
    digest = _compute_digest(incoming)
    if target.is_file():
        earlier_digest = _compute_digest(target)
        if earlier_digest == digest:
            return target
        earlier = target.rename(target.with_name(earlier_digest))
        (target / earlier_digest).mkdir(parents=True)
        earlier.rename(target / earlier_digest / target.name)
        usage.name_collision_count += 1
    if not (target / digest).exists():
        (target / digest).mkdir()
        usage.name_collision_count += 1
    return target / digest / target.name


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]
