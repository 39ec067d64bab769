"""Finding, identifying and decoding photo files."""

import hashlib
import io
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pi_heif
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.ExifTags import Base

from pipeline.errors import PhotoError
from pipeline.imagery.jpeg import END_MARKER, SCAN_MARKER, replace_frame_height, restore_end_marker
from pipeline.imagery.tags import TAG_ERRORS, read_first_valid

# AVIF precedes HEIF, whose plugin also accepts the "mif1" brand but cannot decode AV1.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF")
# Camera raw files are TIFF containers, of which Pillow would decode only the preview.
RAW_SUFFIXES = {
    *(".3fr", ".arw", ".cr2", ".dng", ".erf", ".gpr"),
    *(".iiq", ".nef", ".nrw", ".pef", ".sr2", ".srw"),
}
# The last three are raw 360 formats, which are recognized so that they get their own message.
VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".360", ".insv", ".osv"}
TRACK_SUFFIXES = {".gpx", ".tcx", ".fit"}
# Tables, tracks, sidecars and a camera's previews are stored beside photos. Any other file is a
# photo or a video, or is listed as failed.
COMPANION_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".txt", ".xls", ".xlsm", ".xlsx"),
    *(".aae", ".db", ".geojson", ".ini", ".json", ".lrv", ".md", ".thm", ".xmp"),
    *TRACK_SUFFIXES,
}
MAX_PIXELS = 210_000_000
MAX_BYTES = 300_000_000
MIN_SIDE = 32

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
# Pillow reuses this many freed blocks of 16 MB. Allocating them again doubles decoding time.
Image.core.set_blocks_max(16)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# The value of white in images of more than 8 bits: floating point, then 8 to 31 bits in use.
_WHITE_LEVELS = (1, 2**8 - 1, 2**12 - 1, 2**16 - 1, 2**31 - 1)
_TOO_MANY_PIXELS = f"The image is too large: the limit is {MAX_PIXELS // 10**6} megapixels."


def is_video(path: Path) -> bool:
    """Return whether `path` has the suffix of a video."""
    return path.suffix.lower() in VIDEO_SUFFIXES


def find_photos(directory: Path) -> list[Path]:
    """Return the sorted paths of the photos and videos below `directory`."""
    return [path for path in _walk(directory) if path.suffix.lower() not in COMPANION_SUFFIXES]


def find_tracks(directory: Path) -> list[Path]:
    """Return the sorted paths of the GPS tracks below `directory`."""
    return [path for path in _walk(directory) if path.suffix.lower() in TRACK_SUFFIXES]


def _walk(directory: Path) -> list[Path]:
    """Return the sorted paths of the files below `directory`, except hidden ones.

    Symbolic links are followed, and each directory is visited once.
    """
    paths = []
    visited_directories = set()
    for root, subdirectories, file_names in os.walk(directory, followlinks=True):
        real_root = os.path.realpath(root)
        if real_root in visited_directories:
            subdirectories.clear()
            continue
        visited_directories.add(real_root)
        subdirectories[:] = sorted(
            name for name in subdirectories if not name.startswith((".", "__MACOSX"))
        )
        paths += [Path(root, name) for name in file_names if not name.startswith(".")]
    return sorted(paths)


def compute_content_digest(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the file, which identifies a photo."""
    with _translate_file_errors(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def open_photo(path: Path) -> Iterator[Image.Image]:
    """Open a photo without decoding it. Raises PhotoError for any defect of the file."""
    # Pillow warns of each malformed tag that it skips. `catch_warnings` is not thread-safe.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+ImagePlugin")
    with _translate_file_errors(path), Image.open(path, formats=FORMATS) as image:
        if image.format == "TIFF":
            _seek_main_page(image, path)
        if image.width * image.height > MAX_PIXELS:
            raise PhotoError(_TOO_MANY_PIXELS)
        if min(image.size) < MIN_SIDE:
            raise PhotoError(f"The image is too small: {image.width} x {image.height} px.")
        yield image


def get_upright_size(image: Image.Image) -> tuple[int, int]:
    """Return the width and height of an opened photo after its EXIF orientation is applied."""
    # Pillow already reports a TIFF's size that way.
    if image.format != "TIFF" and _get_orientation(image) in (5, 6, 7, 8):
        return image.height, image.width
    return image.size


def decode_photo(path: Path, min_width: int | None = None) -> Image.Image:
    """Return the photo upright and in 8-bit RGB.

    With `min_width`, a JPEG may be decoded at a reduced scale of at least that width in pixels.
    """
    with open_photo(path) as image:
        return _decode_file(image, path, min_width)


def decode_top_rows(path: Path, share: float, min_width: int) -> tuple[Image.Image, float]:
    """Decode at least the top `share` of the rows. Return them, and the share that was decoded.

    Only a complete JPEG that needs no rotation can be decoded in part. See `decode_photo`.
    """
    with open_photo(path) as image:
        # A JPEG is coded in blocks of up to 16 rows.
        row_count = 16 * math.ceil(max(share, 0.1) * image.height / 16)
        needs_transpose = _get_orientation(image) in range(2, 9)
        content = path.read_bytes() if image.format == "JPEG" else b""
        has_end_marker = content.rfind(END_MARKER) > content.rfind(SCAN_MARKER)
        if needs_transpose or not has_end_marker or row_count >= image.height:
            return _decode_file(image, path, min_width), 1.0
        content = replace_frame_height(content, image.size, row_count)
        top_rows = Image.open(io.BytesIO(content), formats=["JPEG"])
        # Before loading, which may reduce the scale.
        decoded_share = top_rows.height / image.height
        return _load_pixels(top_rows, min_width), decoded_share


def _get_orientation(image: Image.Image) -> object:
    return read_first_valid(lambda: image.getexif()[Base.Orientation])


def _seek_main_page(image: Image.Image, path: Path) -> None:
    """Select the first page of a TIFF that is not a reduced-resolution preview."""
    if path.suffix.lower() in RAW_SUFFIXES or Base.DNGVersion in image.getexif():
        raise PhotoError("The file is a camera raw image. Export it as a JPEG, and add that file.")
    for page in ImageSequence.Iterator(image):
        if not page.getexif().get(Base.NewSubfileType, 0) & 1:
            return
    raise PhotoError("Only a preview in this TIFF can be read. Export the photo as a JPEG.")


def _decode_file(image: Image.Image, path: Path, min_width: int | None) -> Image.Image:
    """Decode `image`, which was opened from `path`. A JPEG may lack its end marker."""
    try:
        return _load_pixels(image, min_width)
    except OSError:
        if image.format != "JPEG" or not (content := restore_end_marker(path.read_bytes())):
            raise
    return _load_pixels(Image.open(io.BytesIO(content), formats=["JPEG"]), min_width)


def _load_pixels(image: Image.Image, min_width: int | None) -> Image.Image:
    if min_width:
        image.draft(None, (min_width, max(1, min_width * image.height // image.width)))
    image.load()
    with suppress(*TAG_ERRORS):
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        image = _convert_to_8_bits(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _convert_to_8_bits(image: Image.Image) -> Image.Image:
    """Scale an integer or floating-point grayscale image, which `convert` would clip at 255."""
    values = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    maximum = values.max()
    # Resampling leaves floating-point highlights slightly above white.
    white_level = next((level for level in _WHITE_LEVELS if maximum <= 1.5 * level), maximum)
    values *= 255 / white_level
    return Image.fromarray(values.clip(0, 255, out=values).round().astype(np.uint8))


@contextmanager
def _translate_file_errors(path: Path) -> Iterator[None]:
    """Check the size of the file, and raise PhotoError instead of any read or decode error."""
    try:
        size = path.stat().st_size
        if size == 0:
            raise PhotoError("The file is empty.")
        if size > MAX_BYTES:
            raise PhotoError(f"The file is too large: the limit is {MAX_BYTES // 10**6} MB.")
        yield
    except FileNotFoundError as error:
        raise PhotoError("The file has been moved or deleted.") from error
    except PermissionError as error:
        raise PhotoError("The file cannot be read: permission denied.") from error
    except UnidentifiedImageError as error:
        raise PhotoError("The file is not a JPEG, PNG, WebP, HEIC, AVIF or TIFF image.") from error
    except Image.DecompressionBombError as error:
        raise PhotoError(_TOO_MANY_PIXELS) from error
    except (OSError, EOFError, RuntimeError, *TAG_ERRORS) as error:
        raise PhotoError(f"The file is cut off or damaged: {str(error).strip()}") from error
