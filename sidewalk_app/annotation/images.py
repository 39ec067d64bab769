"""Load the pixels of an item or a view, and cut the crop that annotators see."""

import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from pipeline.errors import PhotoError
from pipeline.imagery.crops import compute_crop_window
from pipeline.imagery.files import compute_content_digest, decode_photo
from pipeline.imagery.photo import Sphere
from pipeline.imagery.sideviews import View, cut_view
from sidewalk_app.annotation.models import Item
from sidewalk_app.core import media
from sidewalk_app.studies.models import Sideview

# A fraction of the box's longer side. It shows annotators twice the context that the coder gets.
CROP_MARGIN = 0.3
MAX_CROP_SIZE = (1200, 1200)
JPEG_QUALITY = 92
# (x1, y1, x2, y2) in view pixels.
type Window = tuple[int, int, int, int]


def load_view(item: Item) -> View:
    """Cut the item's view from the original photo if it is unchanged, or else load the copy."""
    view = _cut_original(item.origin, item.photo_digest, item.side)
    return view or _load_copy(item.image_name, item.side, item.width, item.height)


def compute_item_window(item: Item) -> Window:
    """Return the window of a crop item."""
    assert item.box
    return compute_window(item.box, item.width, item.height)


def compute_window(box: Sequence[float], width: int, height: int) -> Window:
    """Return the crop around `box` in a view of `width` by `height`."""
    x1, y1, x2, y2 = box
    margin = CROP_MARGIN * max(x2 - x1, y2 - y1)
    padded_box = [x1 - margin, y1 - margin, x2 + margin, y2 + margin]
    return compute_crop_window(padded_box, width, height)


def cut_sideview_crop(sideview: Sideview, box: Sequence[float], *, from_original: bool) -> bytes:
    """Return the JPEG of the crop around `box`, from the stored view or else `from_original`."""
    assert sideview.width and sideview.height
    size = (sideview.width, sideview.height)
    view = None
    if from_original:
        view = _cut_original(vars(sideview.photo), sideview.photo.digest, sideview.side)
    view = view or _load_copy(sideview.image_name, sideview.side, *size)
    return _encode_window(view, compute_window(box, *size))


def get_crop_jpeg(item: Item) -> bytes:
    """Return the crop at the source's resolution. It is cut and stored on first use."""
    storage_name = f"benchmarks/{item.benchmark_id}/crop-{item.pk}.jpg"
    with suppress(FileNotFoundError):
        return media.read_file(storage_name)
    jpeg = _encode_window(load_view(item), compute_item_window(item))
    media.write_file(storage_name, jpeg)
    # If the study was deleted during the cut, nothing else would remove this file.
    if not Item.objects.filter(pk=item.pk).exists():
        media.delete_file(storage_name)
    return jpeg


def _cut_original(origin: Mapping[str, Any], digest: str, side: str) -> View | None:
    """Return a view of the photo with the fields `origin`, or None unless it still has `digest`."""
    with (
        suppress(PhotoError),
        media.open_original(origin["path"], origin.get("stored", "")) as path,
    ):
        if compute_content_digest(path) == digest:
            sphere = Sphere(**origin["sphere"]) if origin["sphere"] else None
            return cut_view(decode_photo(path), sphere, side, origin["street_yaw"])
    return None


def _load_copy(storage_name: str, side: str, width: int, height: int) -> View:
    with media.open_original("", storage_name) as path:
        return View(side, np.asarray(decode_photo(path)), width, height)


def _encode_window(view: View, window: Window) -> bytes:
    pixel_height = len(view.pixels)
    x1, y1, x2, y2 = (round(edge * pixel_height / view.height) for edge in window)
    image = Image.fromarray(view.pixels[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)])
    image.thumbnail(MAX_CROP_SIZE)
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return buffer.getvalue()
