"""The files in the storage that the rows of a database refer to."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Q

from sidewalk_app.annotation.models import Item
from sidewalk_app.studies.models import EXCLUDED, Photo, Sideview, Status


@dataclass(frozen=True)
class StoredFile:
    """A file that a row refers to. `digest` is its expected SHA-256, if the row records one."""

    description: str
    digest: str = ""


def list_required_files(alias: str) -> dict[str, StoredFile]:
    """Return the files without which database `alias` is incomplete, by name in the storage.

    Imported, simulated, pending and failed views have no image.
    """
    files = {}
    photos = Photo.objects.using(alias).exclude(stored="")
    for name, file, digest in photos.values_list("stored", "file", "digest").iterator():
        files[name] = StoredFile(f"the stored copy of {file}", digest)
    has_results = Q(status=Status.DONE) | Q(status=EXCLUDED, width__isnull=False)
    views = Sideview.objects.using(alias).filter(has_results).exclude(photo__path="")
    for view in views.only("study", "key").iterator():
        files[view.image_name] = StoredFile("the image of a view")
    for item in _iterate_items(alias):
        files[item.image_name] = StoredFile("the image of a benchmark item")
    return files


def list_optional_files(alias: str) -> set[str]:
    """Return the names of files that the benchmark items of `alias` use if they exist.

    A crop is cut when first viewed, and an item's image is the fallback for its original photo.
    """
    names = set()
    for item in _iterate_items(alias):
        names.add(f"benchmarks/{item.benchmark_id}/crop-{item.pk}.jpg")
        if stored_name := item.origin.get("stored"):
            names.add(stored_name)
    return names


def _iterate_items(alias: str) -> Iterator[Item]:
    return Item.objects.using(alias).order_by().defer("embedding", "predicted").iterator()
