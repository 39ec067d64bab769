"""Typesetting with Typst. The content reaches the template as JSON, so no text is ever markup."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import typst
from django.conf import settings

from sidewalk_app.core.rest import serialize_json

TEMPLATE_DIRECTORY = Path(settings.ASSETS_DIR, "templates", "exports", "brief")
PREVIEW_PIXELS_PER_INCH = 130


@dataclass
class Document:
    """`content` is the JSON that the template reads. It refers to `images` by their file names."""

    content: dict[str, Any] = field(default_factory=dict)
    images: dict[str, bytes] = field(default_factory=dict)

    def add_image(self, image: bytes, extension: str) -> str:
        """Store `image`, and return its file name."""
        file_name = f"image-{len(self.images)}.{extension}"
        self.images[file_name] = image
        return file_name


def render_pdf(document: Document) -> bytes:
    """Return `document` as a PDF."""
    with _write_project(document) as main_path:
        return typst.compile(main_path, format="pdf")


def render_page_images(document: Document) -> list[bytes]:
    """Return each page of `document`, which must have several, as a PNG."""
    with _write_project(document) as main_path:
        pages = typst.compile(main_path, format="png", ppi=PREVIEW_PIXELS_PER_INCH)
    # Typst returns a list for several pages, which its type hints do not say.
    return cast("list[bytes]", pages)


@contextmanager
def _write_project(document: Document) -> Iterator[Path]:
    """Yield the main file of a temporary directory, which is all that Typst may read."""
    with tempfile.TemporaryDirectory(prefix="sidewalk-brief-") as name:
        directory = Path(name)
        for template_path in TEMPLATE_DIRECTORY.glob("*.typ"):
            shutil.copyfile(template_path, directory / template_path.name)
        (directory / "content.json").write_bytes(serialize_json(document.content))
        for file_name, image in document.images.items():
            (directory / file_name).write_bytes(image)
        yield directory / "main.typ"
