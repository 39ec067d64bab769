"""Reading and writing the boxes of an MP4 or MOV file (ISO/IEC 14496-12)."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

_HEADER = struct.Struct(">I4s")


class Box(NamedTuple):
    """The byte range of a box's content. `is_truncated` is whether it should end after `end`."""

    name: bytes
    start: int
    end: int
    is_truncated: bool


def iterate_boxes(file: BinaryIO, start: int, end: int) -> Iterator[Box]:
    """Yield the boxes of `file` between the byte offsets `start` and `end`."""
    while start + _HEADER.size <= end:
        file.seek(start)
        size, name = _HEADER.unpack(file.read(_HEADER.size))
        if size == 1:
            size = int.from_bytes(file.read(8))
        content_start = file.tell()
        # A size of 0 means that the box extends to the end of the file.
        box_end = max(start + size, content_start) if size else end
        if not name.isalnum():
            return
        yield Box(name, content_start, min(box_end, end), is_truncated=box_end > end)
        start = box_end


def find_boxes(file: BinaryIO, parent: Box, *names: bytes) -> list[Box]:
    """Return the descendants of `parent` at the path `names`."""
    boxes = [parent]
    for name in names:
        children = [child for box in boxes for child in iterate_boxes(file, box.start, box.end)]
        boxes = [child for child in children if child.name == name]
    return boxes


def copy_boxes(file: BinaryIO, parent: Box, *names: bytes) -> bytes:
    """Return the bytes of the descendants of `parent` at the path `names`."""
    copies = []
    for box in find_boxes(file, parent, *names):
        file.seek(box.start)
        copies.append(build_box(box.name, file.read(box.end - box.start)))
    return b"".join(copies)


def build_box(name: bytes, *parts: bytes) -> bytes:
    """Return the box `name` whose content is the concatenation of `parts`."""
    content = b"".join(parts)
    return _HEADER.pack(_HEADER.size + len(content), name) + content
