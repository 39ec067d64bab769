"""Small images of photos, made on request. They are not blurred."""

import io

from PIL import Image

from pipeline.errors import PhotoError
from pipeline.imagery.files import decode_photo
from sidewalk_app.core import media
from sidewalk_app.studies.models import Photo
from sidewalk_app.studies.view_images import read_view_image

THUMBNAIL_SIZE = (320, 240)


def build_thumbnail(photo: Photo) -> bytes | None:
    """Return a JPEG of an analyzed view, which is quicker to read, or of the file, or else None."""
    sideview = photo.sideviews.filter(width__isnull=False).order_by("side").first()
    image: Image.Image
    if sideview and (jpeg := read_view_image(sideview)):
        image = Image.open(io.BytesIO(jpeg))
    else:
        try:
            with media.open_original(photo.path, photo.stored) as path:
                image = decode_photo(path, min_width=THUMBNAIL_SIZE[0])
        except PhotoError:
            return None
    buffer = io.BytesIO()
    try:
        image.thumbnail(THUMBNAIL_SIZE)
    except OSError:
        return None
    image.save(buffer, "JPEG")
    return buffer.getvalue()
